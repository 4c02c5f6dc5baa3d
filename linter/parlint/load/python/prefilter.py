"""Telling from its text alone that a file is no training config, which most Python files are not."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterator, Sequence
from functools import partial

from parlint.core.source import Source
from parlint.load.readers import Readers
from parlint.load.workspace import Workspace

_SETS_SIZE = re.compile(r"\.(?:model|strategy|train|data)\.\w*(?:parallel|batch)_size\b[\w. ]*[-+*/]*=(?!=)")
_SETS_FIELD = re.compile(
    r"(?:cfg|config|recipe)\.(?:model|train|dataset|ddp|optimizer|trainer)\.[\w.]+ *[-+*/]*=(?!=)"
)
_LAUNCH = re.compile(r"(?:pretrain|finetune|distill|llm\.train|\.fit|run\.run|Experiment)\(")
_PROVIDER = re.compile(r"^class \w+\(.*Provider", re.M)
_SIZED_FIELD = re.compile(r"^ +(?:num_layers|\w+_parallel_size) *:.*= *(?!None)\S", re.M)
_READS_START = re.compile(
    r"parse_\w*args|environ|getenv|argv|Fire\(|from_cli|OmegaConf|with_overrides|open\("
)
_MAY_BUILD = re.compile(r"^def [a-z]\w*_(?:config|recipe)\(|\b(?:pretrain|finetune)\(", re.M)
_ENDS_OF_BUILDERS = ("_config(", "_recipe(", "pretrain(", "finetune(")
_NAMED_FOR_CONFIGS = re.compile(r"(?:recipes?|configs|experiments?)(?:/[^/]+)?\.py\Z")
_IMPORT = re.compile(
    r"^ *(?:from (?P<dots>\.*)(?P<module>[\w.]*) import (?P<names>\([^)]{0,2000}|.*)"
    r"|import (?P<whole>[\w.]+))",
    re.M,
)
_IMPORTS_TRAINING = re.compile(r"^ *from megatron\.bridge\.training\.(?:pretrain|finetune) import", re.M)
_LIBRARIES = ("megatron", "nemo", "nemo_run", "torch", "transformers", "numpy")
_DEEPEST_IMPORT = 3
_TEST_FILE = re.compile(r"test_.*|.*_test\.py|conftest\.py")
_TEST = re.compile(r"\bdef test_|\bpytest\b")
_DOES_SOMETHING = re.compile(r"^(?:def|class) |\w\(", re.M)


def defines_provider(text: str) -> bool:
    return "Provider" in text and bool(_PROVIDER.search(text) and _SIZED_FIELD.search(text))


def holds_tests(text: str) -> bool:
    return bool(_TEST.search(text))


def may_launch(text: str) -> bool:
    return bool(_LAUNCH.search(text))


def sets_sizes(text: str) -> bool:
    return bool(_SETS_SIZE.search(text))


def _uses_framework(text: str, dialects: Sequence[Readers]) -> bool:
    readers = (dialect.python for dialect in dialects if dialect.python)
    hinted = (reader for reader in readers if any(word in text for word in reader.hints))
    return any(re.search(sign, text) for reader in hinted for sign in reader.signs)


def reads_its_start(text: str) -> bool:
    """Whether it may be a launcher, whose run depends on its arguments or its environment."""
    return bool(_READS_START.search(text)) and (may_launch(text) or "__main__" in text)


def _own_modules(source: Source, workspace: Workspace) -> Iterator[str]:
    """The files of the repository that a file imports."""
    tree = workspace.tree
    above = tree.up_to_top(source.path)
    for match in _IMPORT.finditer(source.text):
        dots, module = match["dots"] or "", match["module"] or match["whole"] or ""
        top = module.partition(".")[0]
        if not dots and (top in sys.stdlib_module_names or top in _LIBRARIES):
            continue
        roots = above[len(dots) - 1 : len(dots)] if dots else [*above, os.path.join(above[-1], "src")]
        for root in (root for root in roots if tree.is_folder(root)):
            stem = os.path.join(root, *module.split(".")).rstrip(os.sep)
            names = re.findall(r"\w+", match["names"] or "") if tree.is_folder(stem) else []
            files = (f"{stem}.py", *(os.path.join(stem, f"{name}.py") for name in ("__init__", *names)))
            yield from filter(tree.is_file, (*files, os.path.join(root, top, "__init__.py")))


def builds_on_framework(source: Source, workspace: Workspace, depth: int = _DEEPEST_IMPORT) -> bool:
    """Whether a file, or one of the repository's own modules that it leads to, builds a config."""
    return workspace.remember(("builds", source.path, depth), partial(_builds, source, workspace, depth))


def _builds(source: Source, workspace: Workspace, depth: int) -> bool:
    if _uses_framework(source.text, workspace.dialects) or _IMPORTS_TRAINING.search(source.text):
        return True

    def leads_there(path: str) -> bool:
        text = workspace.tree.text(path)
        left = depth - 1 if path.endswith("__init__.py") or _may_build(text) else 0
        return bool(text) and builds_on_framework(workspace.tree.source(path), workspace, left)

    return bool(depth) and any(map(leads_there, _own_modules(source, workspace)))


def _may_build(text: str) -> bool:
    return any(word in text for word in _ENDS_OF_BUILDERS) and bool(_MAY_BUILD.search(text))


def may_be_config(source: Source, workspace: Workspace) -> bool:
    text = source.text
    direct = _uses_framework(text, workspace.dialects) or sets_sizes(text) or _SETS_FIELD.search(text)
    named = _NAMED_FOR_CONFIGS.search(source.path) or _may_build(text)
    if not direct and not (named and builds_on_framework(source, workspace)):
        return defines_provider(text) or "# parlint:" in text
    is_test = _TEST_FILE.fullmatch(os.path.basename(source.path)) and holds_tests(text)
    return not is_test and bool(_DOES_SOMETHING.search(text))


def surely_config(source: Source, dialects: Sequence[Readers]) -> bool:
    """Whether failing to read the file is worth an error."""
    text = source.text
    return _uses_framework(text, dialects) or defines_provider(text) or sets_sizes(text)
