"""Running one piece of code in the interpreter, and in Python itself."""

from parlint.core.cache import Cache
from parlint.core.span import Span
from parlint.core.tree import DiskTree
from parlint.languages.python.host import Host
from parlint.languages.python.machine import Machine
from parlint.languages.python.operators import Unclear, plain
from parlint.languages.python.values import Module

PATH = "/snippet.py"


def interpret(code, host=None, modules=None):
    """The variable `result`, as plain data or Unknown."""
    files = {path: text.encode() for path, text in {PATH: code, **(modules or {})}.items()}
    machine = Machine(DiskTree(files), Cache(None), host or Host())
    module = Module("__main__", PATH)
    with machine.trial(Span(PATH)):
        machine.importer.execute(module, machine.importer.syntax(PATH))
        try:
            return plain(machine, module.scope.cells["result"])
        except Unclear as unclear:
            return unclear.unknown


def execute(code, **names):
    exec(code, names)
    return names["result"]
