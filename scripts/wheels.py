"""Released wheels, unpacked as text for the scripts that make parlint's tables. None is imported."""

from __future__ import annotations

import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

DATA = Path(__file__).resolve().parent.parent / "linter" / "parlint" / "data"
STORE = Path(tempfile.gettempdir()) / "parlint-wheels"


def unpacked(package: str, version: str) -> Path:
    """The folder that holds a release of megatron-bridge, megatron-core or nemo-toolkit."""
    target = STORE / f"{package.removeprefix('megatron-').removesuffix('-toolkit')}-{version}"
    if not target.exists():
        STORE.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=STORE) as work:
            download = [sys.executable, "-m", "pip", "download", "-qq", "--no-deps", "--only-binary=:all:"]
            platform = ["--python-version=3.12", "--platform=manylinux_2_28_x86_64"]
            subprocess.run([*download, *platform, "-d", work, f"{package}=={version}"], check=True)
            with zipfile.ZipFile(next(Path(work).glob("*.whl"))) as wheel:
                wheel.extractall(Path(work, "content"))
            Path(work, "content").rename(target)
    return target
