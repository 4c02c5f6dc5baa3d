"""Refresh the README's real output: its `console` blocks, and the picture of `diff`.

usage: python scripts/generate_readme.py
"""

from __future__ import annotations

import io
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

from rich.console import Console
from rich.terminal_theme import MONOKAI
from rich.text import Text

ROOT = Path(__file__).resolve().parent.parent
README = ROOT / "README.md"
PICTURE = ROOT / "docs" / "diff.svg"
WIDTH = 100

_BLOCK = re.compile(r"^```console\n\$ (parlint .*)\n(?:(?!```).*\n)*```$", re.M)
_SVG = """\
<svg viewBox="0 0 {width} {height}" xmlns="http://www.w3.org/2000/svg" xml:space="preserve">
<style>
.{unique_id}-matrix {{ font: {char_height}px ui-monospace, Menlo, Consolas, "DejaVu Sans Mono", monospace }}
.{unique_id}-title {{ font: bold 18px sans-serif }}
{styles}
</style>
<defs>{lines}</defs>
{chrome}
<g transform="translate({terminal_x}, {terminal_y})" class="{unique_id}-matrix">{matrix}</g>
</svg>
"""


def output(command: str, folder: Path = ROOT, *, colour: bool = False) -> str:
    program, *arguments = shlex.split(command)
    style = {"NO_COLOR": "" if colour else "1", "FORCE_COLOR": "1", "TERM": "xterm", "COLUMNS": str(WIDTH)}
    done = subprocess.run(
        [str(Path(sys.executable).with_name(program)), *arguments],
        cwd=folder,
        env={**os.environ, **style, "PYTHONIOENCODING": "utf-8"},
        capture_output=True,
        check=False,
    )
    return (done.stdout + done.stderr).decode()


def readme() -> str:
    text = README.read_text(encoding="utf-8")
    return _BLOCK.sub(lambda block: f"```console\n$ {block[1]}\n{output(block[1])}```", text)


def picture() -> str:
    command = "parlint diff old.yaml new.yaml"
    console = Console(record=True, width=WIDTH, file=io.StringIO(), force_terminal=True)
    console.print(Text.from_ansi(output(command, ROOT / "fixtures" / "example", colour=True).rstrip()))
    return console.export_svg(title=command, theme=MONOKAI, code_format=_SVG, unique_id="parlint")


if __name__ == "__main__":
    README.write_text(readme(), encoding="utf-8")
    PICTURE.write_text(picture(), encoding="utf-8")
