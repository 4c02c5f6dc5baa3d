"""Reading scripts in tests."""

from parlint.core.source import Source
from parlint.shell.statements import read_script
from parlint.shell.text import HOLE


class Alone:
    """A host with no files and no scheduler."""

    def variable(self, name, processes):
        return None

    def file(self, path, folder):
        return None

    def runs_scripts(self, program):
        return False


def commands(script):
    return read_script(Source("/project/job.sh", script.encode()), Alone()).commands


def shown(script):
    """The arguments of each `show` command, with `?` for what is unknown."""
    calls = [command.words[1:] for command in commands(script) if command.words[0].chars == "show"]
    return [[word.chars.replace(HOLE, "?") for word in words] for words in calls]
