"""Time `review`, cold, on commits of three sizes in Bridge's source. Needs the package index.

Other `parlint` programs, such as an earlier release's, are timed in turn with this one.

usage: python benchmarks/review_time.py [PARLINT ...]
"""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "scripts"))
from wheels import unpacked

PARLINT = Path(sys.executable).with_name("parlint")
RUNS = 3
COMMITS = {
    "The helpers that all recipes share": (
        "recipes/common.py",
        {
            "use_tokenizer_vocab_size=True": "use_tokenizer_vocab_size=False",
            "log_interval=1": "log_interval=2",
        },
    ),
    "One model's recipes": (
        "recipes/olmoe/h100/olmoe_7b.py",
        {"micro_batch_size = 1": "micro_batch_size = 2"},
    ),
    "The training loop": ("training/train.py", {"def train(": "def train(  # edited"}),
}


def commit(folder):
    author = ["-c", "user.name=benchmark", "-c", "user.email=benchmark@example.invalid"]
    for command in (["init", "-q"], ["add", "-A"], [*author, "commit", "-qm", "change"]):
        subprocess.run(["git", "-C", folder, *command], check=True)


def make_repository(folder, name, edits):
    shutil.copytree(unpacked("megatron-bridge", "0.8.0") / "megatron", folder / "megatron")
    commit(folder)
    file = folder / "megatron" / "bridge" / name
    for old, new in edits.items():
        file.write_text(file.read_text("utf-8").replace(old, new), "utf-8")
    commit(folder)


def measure(program, folder):
    """The CPU seconds of the command and its workers, and the number of configs that it reports."""
    with tempfile.TemporaryDirectory() as cache:
        before = os.times()
        done = subprocess.run(
            [program, "review", "HEAD^", "--format", "json", "--fail-on", "never"],
            cwd=folder,
            env={**os.environ, "PARLINT_CACHE_DIR": cache},
            stdout=subprocess.PIPE,
            check=True,
        )
        after = os.times()
    seconds = after.children_user + after.children_system - before.children_user - before.children_system
    return seconds, len(json.loads(done.stdout)["configs"])


def main():
    programs = [PARLINT, *map(os.path.abspath, sys.argv[1:])]
    print("| The commit changes | Program | Configs | CPU seconds |\n|---|---|--:|--:|")
    for label, (name, edits) in COMMITS.items():
        with tempfile.TemporaryDirectory() as folder:
            make_repository(Path(folder), name, edits)
            rounds = [[measure(program, folder) for program in programs] for _ in range(RUNS)]
        for program, runs in zip(programs, zip(*rounds, strict=True), strict=True):
            seconds = statistics.median(seconds for seconds, _ in runs)
            print(f"| {label} | {program} | {runs[0][1]} | {seconds:.1f} |", flush=True)


if __name__ == "__main__":
    main()
