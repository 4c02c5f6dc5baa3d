"""Run a tool from the project's own environment, which is set up in .venv when it is missing or stale.

usage: python3 scripts/dev.py parlint|pytest|ruff|mypy|lint-imports|python [ARGUMENT ...]
"""

from __future__ import annotations

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
ENVIRONMENT = ROOT / ".venv"
TOOLS = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin")


def set_up(extras: str) -> None:
    stamp = ENVIRONMENT / "installed"
    wanted = hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + bytes(ROOT)).hexdigest()
    if stamp.exists() and stamp.read_text() in (wanted + extras, wanted + "[dev]"):
        return
    print("Setting up .venv ...", file=sys.stderr)
    if not any(TOOLS.glob("pip*")):
        venv.create(ENVIRONMENT, with_pip=True, symlinks=os.name != "nt")
    pip = [str(TOOLS / "python"), "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    if subprocess.run([*pip, "--editable", f"{ROOT}{extras}"], check=False).returncode:
        sys.exit("The set-up failed; pip's reason is above.")
    # An editable install leaves out the bytecode that pip compiles for any other.
    subprocess.run(
        [str(TOOLS / "python"), "-m", "compileall", "-q", "linter", "rules"], cwd=ROOT, check=False
    )
    stamp.write_text(wanted + extras)


def main() -> int:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    tool, *arguments = sys.argv[1:]
    set_up("" if tool == "parlint" else "[dev]")
    return subprocess.run([str(TOOLS / tool), *arguments], check=False).returncode


if __name__ == "__main__":
    sys.exit(main())
