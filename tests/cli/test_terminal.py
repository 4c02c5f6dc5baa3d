"""Output survives pipes, narrow and plain terminals, and whatever a file holds."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from samples import CLEAN, WIDE_TP
from support import FIXTURES, run, write

PARLINT = str(Path(sys.executable).with_name("parlint"))
EXAMPLE = FIXTURES / "example"
COMMANDS = [
    ["check", "new.yaml"],
    ["show", "new.yaml"],
    ["diff", "old.yaml", "new.yaml"],
    ["fit", "new.yaml"],
]


@pytest.mark.parametrize("command", COMMANDS)
def test_a_console_without_unicode(command):
    env = {**os.environ, "PYTHONIOENCODING": "ascii"}
    done = subprocess.run([PARLINT, *command], cwd=EXAMPLE, env=env, capture_output=True, check=False)
    assert done.stderr == b""
    assert "GiB" in done.stdout.decode("ascii")
    assert b"?" not in done.stdout


@pytest.mark.parametrize("command", COMMANDS[:3])
def test_a_narrow_terminal(monkeypatch, command):
    monkeypatch.setenv("COLUMNS", "60")
    lines = run(*command, cwd=EXAMPLE).out.splitlines()
    assert len(lines) > 5
    assert [line for line in lines if len(line) > 60] == []


def test_colour_only_where_it_is_wanted(monkeypatch):
    plain = run("check", "new.yaml", cwd=EXAMPLE).out
    assert "\x1b" not in plain
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("FORCE_COLOR", "1")
    assert "\x1b[" in run("check", "new.yaml", cwd=EXAMPLE).out
    monkeypatch.setenv("NO_COLOR", "1")
    assert run("check", "new.yaml", cwd=EXAMPLE).out == plain


def test_a_closed_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([PARLINT, "rules"], stdout=writer, stderr=subprocess.PIPE, check=False)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")


def test_text_from_a_file_stays_text(tmp_path, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("FORCE_COLOR", "1")
    key = '"[/x] [bold] \\e[2J \\n::error::boom"'
    out = run("check", cwd=write(tmp_path, {"a.yaml": f"{WIDE_TP}  {key}: 1\n"})).out
    assert "[/x] [bold]" in out
    assert "\x1b[2J" not in out
    assert not any(line.lstrip().startswith("::") for line in out.splitlines())


def test_accents_and_spaces_in_paths(tmp_path):
    write(tmp_path, {"mes essais/modèle [1].YML": WIDE_TP, "b.yaml": CLEAN.replace("h100", "H100")})
    assert "--> mes essais/modèle [1].YML:2:3" in run("check", cwd=tmp_path).out
    assert run("check", "b.yaml", cwd=tmp_path).code == 0
