"""A library's function that is called again gives what Python would, though it is not run again."""

import sys
from types import ModuleType

import pytest

from interpreting import execute, interpret
from parlint.languages.python import calls
from parlint.languages.python.host import Host

LIBRARY = """
from dataclasses import dataclass

SIZE = 1
SHARED = [0]
CALLS = []


@dataclass
class Config:
    sizes: list
    same: list
    shared: list
    size: int
    grow: object = None


def base(width=2):
    sizes = [index * width for index in range(20)]
    return Config(sizes, sizes, SHARED, SIZE)


def derived():
    config = base(3)
    config.sizes.append(-1)
    return config


def counted():
    CALLS.append(1)
    return base()


def with_closure():
    config = base()
    config.grow = lambda: config.sizes.append(7)
    return config
"""


class TrustingHost(Host):
    def roots(self, module, importer):
        return ["/"]

    def trusts(self, name):
        return name.startswith("library")


def both(code, monkeypatch):
    code = f"import library\nfrom library import base, counted, derived, with_closure\n{code}"
    module = ModuleType("library")
    monkeypatch.setitem(sys.modules, "library", module)
    exec(LIBRARY, vars(module))
    return interpret(code, TrustingHost(), {"/library.py": LIBRARY}), execute(code)


@pytest.mark.parametrize(
    "code",
    [
        "a = base()\na.sizes.append(5)\nb = base()\nb.size = 9\nresult = a.sizes, b.sizes, base().size",
        "base()\nb = base()\nb.sizes.append(5)\nresult = b.same, base().same",
        "base()\nb = base()\nb.shared.append(5)\nresult = library.SHARED, base().shared",
        "base()\nlibrary.SIZE = 4\nresult = base().size",
        "result = base(1).sizes, base(True).sizes, base(1.0).sizes, base(width=5).sizes, base(1).sizes",
        "derived()\nresult = base(3).sizes, derived().sizes",
        "counted()\ncounted()\nresult = library.CALLS",
        "a = with_closure()\nb = with_closure()\nb.grow()\nresult = a.sizes, b.sizes",
    ],
    ids=["apart", "aliases", "shared", "patched", "arguments", "nested", "effect", "closure"],
)
def test_a_second_call_gives_what_python_does(code, monkeypatch):
    ours, pythons = both(code, monkeypatch)
    assert repr(ours) == repr(pythons)


def test_the_function_runs_once_for_the_same_arguments(monkeypatch):
    entered, enter = [], calls._enter

    def noting(machine, function, arguments):
        entered.append(function.name)
        return enter(machine, function, arguments)

    monkeypatch.setattr(calls, "_enter", noting)
    both("result = base().size, base().size, base().size, base(5).size", monkeypatch)
    assert entered == ["base", "base"]
