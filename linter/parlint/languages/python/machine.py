"""The interpreter's state, and the operations through which its parts reach each other."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NoReturn

from parlint.core.cache import Cache
from parlint.core.errors import InputError
from parlint.core.span import Span
from parlint.core.tree import Tree
from parlint.core.values import Unknown
from parlint.languages.python import attributes, calls, expressions, statements
from parlint.languages.python.flow import Join, Jump, fork
from parlint.languages.python.forgetting import forget
from parlint.languages.python.guard import too_deep
from parlint.languages.python.heap import Heap
from parlint.languages.python.host import Host
from parlint.languages.python.invocation import Invocation
from parlint.languages.python.modules import Importer
from parlint.languages.python.nodes import Node
from parlint.languages.python.reuse import Results
from parlint.languages.python.values import (
    MISSING,
    Arguments,
    Cells,
    Class,
    External,
    Function,
    Lazy,
    Open,
    Partial,
    Scope,
    Slot,
    is_changeable,
    parts,
)

STEPS = 100_000
"""For one recipe, with what it imports. The longest of Bridge's takes a twentieth of that."""

_GUESSWORK = 30_000
"""The steps that may go into paths behind unknown tests."""


class TooManyPaths(Exception):
    """Following every path costs too much. That is a limit of this interpreter, and no fault of the code."""


class Machine:
    def __init__(self, tree: Tree, cache: Cache, host: Host, invocation: Invocation | None = None) -> None:
        """Without an `invocation`, the command line and the environment are unknown."""
        self.invocation = invocation
        self.tree = tree
        self.host = host
        self.heap: Heap = Heap(self.spend)
        self.importer: Importer = Importer(self, cache)
        self.named_classes: dict[str, Class] = {}
        self.steps_left = STEPS
        self._spent = 0
        self._spent_on_imports = 0
        self._guesswork_left = _GUESSWORK
        self._floor = 0
        """Where `steps_left` runs out: higher behind an unknown test."""
        self.unfollowed = 0
        """How many calls could not be followed."""
        self.path = ""
        self.place: Sequence[int] = (1, 1, 1, 1)
        """With `path`, the statement being run."""
        self.stack: list[tuple[Function, Join, int]] = []
        """Each call in progress, where it returns to, and `doubt` when it began."""
        self.called: list[str] = []
        """The dotted names of the functions called in this trial."""
        self.refused_keywords: list[tuple[str, str, Slot]] = []
        """Each function of this trial that was given a keyword which it does not take, with the argument."""
        self.writes_to_unknowns: list[tuple[str, Slot]] = []
        """For each `a.b.c = ...` that surely ran with `a.b` unknown: the name `b`, and `a` at that line."""
        self.raised: Slot | None = None
        """The exception that nothing catches and no unknown test guards, at the statement that raises it."""
        self.possible_aliases: list[Open] = []
        """The unknown objects that were written to, and that may be known ones under another name."""
        self.made_unknown: list[Open] = []
        """The results of this trial's calls that could not be followed, but for those on import."""
        self.results = Results(self)
        self._kept: Cells = {}
        """What each library without source was given, and may still hold."""
        self.loops: list[tuple[Join, Join]] = []
        self.handlers: list[Join] = []
        self.doubt = 0
        """How many unknown tests the current path lies behind."""

    @contextmanager
    def trial(self, span: Span) -> Iterator[None]:
        """Run code on a budget of its own, and undo what it did."""
        self.path, self.place = span.path, span[1:]
        self.called, self.refused_keywords, self.writes_to_unknowns = [], [], []
        self.raised, self.possible_aliases, self.made_unknown = None, [], []
        self.renew()
        try:
            yield
        except RecursionError:
            raise too_deep(span.path, span.line) from None
        finally:
            self.heap.undo(0)

    @property
    def spent(self) -> int:
        """The steps of all trials so far."""
        return self._spent + STEPS - self.steps_left

    @property
    def own_steps(self) -> int:
        """`spent`, without the steps of imports."""
        return self.spent - self._spent_on_imports

    @property
    def noted(self) -> int:
        """How many things this trial has noted outside the heap."""
        own = len(self.refused_keywords) + len(self.writes_to_unknowns) + len(self.possible_aliases)
        return own + self.host.noted

    def renew(self) -> None:
        self._spent = self.spent
        self.steps_left, self._guesswork_left = STEPS, _GUESSWORK

    def spend(self, steps: int) -> None:
        self.steps_left -= steps
        if self.steps_left < self._floor:
            if self._floor:
                raise TooManyPaths
            self.refuse(f"it takes more than {STEPS:,} steps to evaluate; is there an endless loop?")

    def refuse(self, why: str) -> NoReturn:
        line, column = self.place[:2]
        raise InputError(why, Span(self.path, line, column, line, column + 1))

    def here(self, value: Any = None) -> Slot:
        return Slot(value, self.path, self.place)

    def where(self) -> str:
        return f"{os.path.basename(self.path)}:{self.place[0]}"

    def unknown(self, what: str) -> Unknown:
        return Unknown(f"{what} ({self.where()})")

    def evaluate(self, node: Node, scope: Scope) -> Any:
        self.steps_left -= 1
        return expressions.EVALUATE[node[0]](self, node, scope)

    def decide(self, test: Node, scope: Scope) -> bool | None:
        return expressions.decide(self, test, scope)

    def run(self, body: list[Node], scope: Scope) -> None:
        path = scope.module.path
        for statement in body:
            self.path, self.place = path, statement[1]
            self.spend(1)
            statements.RUN[statement[0]](self, statement, scope)

    def assign(self, target: Node, slot: Slot, scope: Scope) -> None:
        statements.assign(self, target, slot, scope)

    def call(self, function: Any, arguments: Arguments) -> Any:
        return calls.call(self, function, arguments)

    def apply(self, function: Any, *values: Any) -> Any:
        return self.call(function, Arguments([self.here(value) for value in values], {}, self.here()))

    def attribute(self, value: Any, name: str) -> Any:
        """An attribute, or MISSING if there is none."""
        return attributes.read(self, value, name)

    def special(self, value: Any, name: str) -> Any:
        """An object's own special method, such as `__getitem__`, or None."""
        return attributes.special(self, value, name)

    def opaque(self, what: str, touched: Iterable[Any], keeper: Any = None) -> Open:
        """The result of code that cannot be followed.

        That code may raise, change whatever it was given, and keep it for later: in its result, or in
        `keeper`, which is an unknown object or a name from a library.
        """
        held = [value for value in touched if is_changeable(value)]
        if type(keeper) is External:
            held = list({id(value): value for value in (*held, *self.kept_by(keeper))}.values())
            if held:
                self.heap.write(self._kept, keeper.name.partition(".")[0], tuple(held))
        elif type(keeper) is Open:
            keeper.holds += [value for value in held if value is not keeper]
        forget(self, held, f"{what} may change it ({self.where()})")
        self.unfollowed += 1
        self.may_raise()
        self.made_unknown.append(Open(f"it comes from {what} ({self.where()})", what, holds=held))
        return self.made_unknown[-1]

    def kept_by(self, name: External) -> list[Any]:
        """What the library of this name may hold."""
        return list(parts(self._kept.get(name.name.partition(".")[0])))

    def forget_calls(self, what: str, given: Sequence[Any]) -> None:
        """Code that changes nothing itself may still call a function that it is given, with the rest."""
        if any(type(value) in (Function, Partial) for value in given) and not what.endswith("print"):
            self.opaque(f"{what}()", given)

    def locate(self, name: str) -> str | None:
        """The file or folder of the tree that a path means, if there is one."""
        return self.host.locate(name, self.path)

    def note_refused_keywords(self, function: str, spare: Mapping[str, Slot]) -> None:
        if not self.doubt and not self.handlers:
            self.refused_keywords += ((function, keyword, slot) for keyword, slot in spare.items())

    def note_write_to_unknown(self, name: str, holder: Slot) -> None:
        if not self.doubt and not self.handlers:
            self.writes_to_unknowns.append((name, holder))

    def may_raise(self) -> None:
        if self.handlers:
            self.handlers[-1].arrive(self.unknown("an exception"))

    def throw(self, exception: Any) -> NoReturn:
        """Raise an exception in the interpreted code. A string names a built-in one."""
        if isinstance(exception, str):
            exception = External(f"builtins.{exception}")
        if not self.handlers and not self.doubt:
            self.raised = self.here(exception)
        raise Jump(self.handlers[-1] if self.handlers else None, self.here(exception))

    def fork(self, *arms: Callable[[], Any]) -> Any:
        start, floor = self.steps_left, self._floor
        self._floor = floor or max(start - self._guesswork_left, 1)
        self.doubt += 1
        try:
            return fork(self.heap, f"it depends on a test that cannot be decided ({self.where()})", arms)
        finally:
            self.doubt -= 1
            self._floor = floor
            self._guesswork_left -= 0 if floor else start - self.steps_left

    def perhaps_repeat(self, step: Callable[[], Any]) -> None:
        """Run something an unknown number of times: until a further round makes nothing more unknown."""
        start = len(self.heap.trail)
        while True:
            self.spend(1)
            mark = len(self.heap.trail)
            self.fork(step, lambda: None)
            if not self.heap.lost_since(mark, start):
                return

    def force(self, value: Any) -> Any:
        if type(value) is not Lazy:
            return value
        if value.value is MISSING:
            value.value = Unknown("it is part of an import cycle")
            result = MISSING
            try:
                with self.tree.track() as value.reads:
                    result = value.compute()
            finally:
                value.value = result
        self.tree.touch(value.reads)
        return value.value

    def lasting(self, compute: Callable[[], Any]) -> Any:
        """Compute what happens at import time, apart from the code that first needs it."""
        saved = self.path, self.place, self.stack, self.loops, self.handlers, self.doubt
        before, raised, made = len(self.called), self.raised, len(self.made_unknown)
        own_steps = self.own_steps
        self.stack, self.loops, self.handlers, self.doubt = [], [], [], 0
        try:
            with self.heap.lasting():
                return compute()
        except Jump:
            return self.unknown("the code raises an exception")
        finally:
            self.path, self.place, self.stack, self.loops, self.handlers, self.doubt = saved
            del self.called[before:], self.made_unknown[made:]
            self._spent_on_imports = self.spent - own_steps
            self.raised = raised
