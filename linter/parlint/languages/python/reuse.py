"""Copying what a library's function returned before, instead of running it again.

Recipes build on the same few bases. A call is kept if it was given only plain values, saw every shared
object as its import left it, and did nothing but make new objects.
"""

from __future__ import annotations

from collections.abc import Callable, Container, Hashable
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple

from parlint.core.values import Unknown
from parlint.languages.python.values import (
    PATH,
    SCALARS,
    Arguments,
    Box,
    Cells,
    Class,
    External,
    Function,
    Open,
    OpenCells,
    Record,
    Slot,
)

if TYPE_CHECKING:
    from parlint.languages.python.machine import Machine

_FEWEST_STEPS = 30  # a shorter call is quicker to run
_MOST_KEPT = 2_000
_CONSTANT = SCALARS | {Unknown, External, PATH, range}


class _Entangled(Exception):
    """A value may lead to state that a copy would not have to itself."""


class _Copy:
    """Of the objects whose cells have these ids. Any other was there before the call, and stays shared."""

    def __init__(self, new: Container[int]) -> None:
        self._new = new
        self._objects: dict[int, Any] = {}
        self.cells: dict[int, Cells] = {}

    def of(self, value: Any) -> Any:
        kind = type(value)
        if kind in _CONSTANT:
            return value
        if kind is Slot:
            return value if type(value.value) in _CONSTANT else Slot(self.of(value.value), *value[1:])
        if kind in (tuple, list, set):
            return kind(map(self.of, value))
        if kind is dict:
            return {self.of(key): self.of(item) for key, item in value.items()}
        if id(value) not in self._objects:
            if self._is_shared(value):
                return value
            twin = self._objects[id(value)] = self._empty(value)
            self._fill(twin, value.cells)
        return self._objects[id(value)]

    def _is_shared(self, value: Any) -> bool:
        if type(value) in (Record, Box, Class):
            return id(value.members if type(value) is Class else value.cells) not in self._new
        return type(value) is Function and value.scope.parent is None

    def _empty(self, value: Any) -> Record | Box | Open:
        if type(value) is Record and self._is_shared(value.cls):
            return Record(value.cls, {})
        if type(value) is Box and not value.views:
            return Box(value.kind, None)
        if type(value) is Open and id(value.cells) in self._new and not (value.holds or value.children):
            return Open(value.reason, value.name, value.truthy)
        raise _Entangled

    def _fill(self, twin: Record | Box | Open, cells: Cells) -> None:
        """Two objects may have the same cells."""
        if id(cells) in self.cells:
            twin.cells = self.cells[id(cells)]
            return
        self.cells[id(cells)] = copied = twin.cells
        copied.update(cells)
        for name, slot in cells.items():
            if type(slot) is not Slot or type(slot.value) not in _CONSTANT:
                copied[name] = self.of(slot)


class _Kept(NamedTuple):
    value: Any
    new: frozenset[int]
    """The ids of the cells in it that the call made."""
    steps: int
    unfollowed: int
    called: list[str]
    reads: set[str]


class Results:
    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        self._kept: dict[Hashable, _Kept | None] = {}
        """None for a call that is not worth keeping, or cannot be kept."""

    def of(self, function: Function, arguments: Arguments, run: Callable[[], Any]) -> Any:
        """What `run` gives, which is the call of the function."""
        m = self._machine
        if m.invocation or m.doubt or m.handlers or not m.heap.is_as_imported:
            return run()
        given = arguments.values()
        if not SCALARS.issuperset(map(type, given)) or not self._is_of_library(function):
            return run()
        key = function, *arguments.keywords, repr(given)
        if key not in self._kept:
            return self._run_and_keep(key, run)
        if (kept := self._kept[key]) is None or m.heap.changed_since(0):
            return run()
        m.spend(kept.steps)
        m.unfollowed += kept.unfollowed
        m.called += kept.called
        m.tree.touch(kept.reads)
        copy = _Copy(kept.new)
        value = copy.of(kept.value)
        for cells in copy.cells.values():
            if type(cells) is not OpenCells:
                m.heap.adopt(cells)
        return value

    def _is_of_library(self, function: Function) -> bool:
        return function.scope.parent is None and self._machine.host.trusts(function.scope.module.name)

    def _run_and_keep(self, key: Hashable, run: Callable[[], Any]) -> Any:
        m = self._machine
        mark, called, unfollowed = len(m.heap.trail), len(m.called), m.unfollowed
        steps, made, noted = m.own_steps, len(m.made_unknown), m.noted
        with m.tree.track() as reads:
            value = run()
        steps = m.own_steps - steps
        if m.heap.changed_since(0) or not m.heap.is_as_imported:
            return value
        if len(self._kept) >= _MOST_KEPT:
            self._kept.clear()
        self._kept[key] = None
        if type(value) in (Record, Box, tuple) and steps >= _FEWEST_STEPS and m.noted == noted:
            copy = _Copy(m.heap.born(mark) | {id(one.cells) for one in m.made_unknown[made:]})
            with suppress(_Entangled):
                original = copy.of(value)
                new = frozenset(map(id, copy.cells.values()))
                unfollowed = m.unfollowed - unfollowed
                self._kept[key] = _Kept(original, new, steps, unfollowed, m.called[called:], reads)
        return value
