"""All mutable state, with a trail of writes.

The trail lets each arm of an unknown branch start from the same state, and lets one recipe be undone
before the next is read.
"""

from __future__ import annotations

import builtins
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeAlias

from parlint.core.values import Unknown
from parlint.languages.python.values import (
    BLURRED,
    CLASS_BODY,
    CONTENT,
    MISSING,
    PATH,
    SCALARS,
    Box,
    Cells,
    Class,
    Either,
    External,
    OpenCells,
    Record,
    Slot,
    either,
)

_BORN = "<born>"

Changes: TypeAlias = dict[tuple[int, str], tuple[Cells, Any]]
"""What one path through the code left in each cell that it wrote."""


def _put(cells: Cells, key: str, value: Any) -> None:
    if value is MISSING:
        cells.pop(key, None)
    else:
        cells[key] = value


def _same(one: Any, other: Any) -> bool:
    """Equal, and not merely as 0.0 is to -0.0."""
    return bool(one == other) and (type(one) not in (float, set) or repr(one) == repr(other))


def _is_lost(before: Any, now: Any) -> bool:
    if before is now or isinstance(before, Unknown):
        return False
    if type(before) is not type(now):
        return True
    if type(before) is dict:
        return list(before) != list(now) or any(map(_is_lost, before.values(), now.values()))
    if type(before) in (list, tuple):
        return len(before) != len(now) or any(map(_is_lost, before, now))
    return not _same(before, now)


class Heap:
    def __init__(self, spend: Callable[[int], None]) -> None:
        self.trail: list[tuple[Cells, str, Any]] = []
        self.spend = spend
        self.patched = False
        """Whether importing one module changed an object of another."""
        self._is_importing = False
        self._was_altered = False
        """As `patched`, but also where the import only made the object's other attributes unknown."""

    @property
    def is_as_imported(self) -> bool:
        """Whether no import is running, and none has written to an object of another module."""
        return not self._is_importing and not self._was_altered

    def write(self, cells: Cells, key: str, value: Any) -> None:
        self.trail.append((cells, key, cells.get(key, MISSING)))
        if value is MISSING:
            cells.pop(key, None)
        else:
            cells[key] = value

    def adopt(self, cells: Cells) -> None:
        """Note that these cells are new, so that paths which never saw them have no say in them."""
        self.trail.append((cells, _BORN, MISSING))

    def box(self, content: Any, kind: type | None = None) -> Box:
        box = Box(kind or type(content), content)
        self.adopt(box.cells)
        return box

    def record(self, cls: Class, cells: Cells) -> Record:
        self.adopt(cells)
        return Record(cls, cells)

    def undo(self, mark: int) -> None:
        trail = self.trail
        for cells, key, old in reversed(trail[mark:]):
            _put(cells, key, old)
        del trail[mark:]

    def changes(self, mark: int) -> Changes:
        self.spend((len(self.trail) - mark) // 16)
        return {(id(cells), key): (cells, cells.get(key, MISSING)) for cells, key, _ in self.trail[mark:]}

    def apply(self, changes: Changes) -> None:
        for (_, key), (cells, value) in changes.items():
            self.write(cells, key, value)

    @contextmanager
    def detour(self, mark: int) -> Iterator[None]:
        """Go back to an earlier state for a while."""
        entries, present = self.trail[mark:], self.changes(mark)
        self.undo(mark)
        try:
            yield
        finally:
            self.undo(mark)
            self.apply(present)
            self.trail[mark:] = entries

    def lost_since(self, mark: int, oldest: int) -> bool:
        """Whether anything known at `mark` has changed, in the objects that were there at `oldest`."""
        born = self.born(oldest)
        for cells, key, old in self.trail[mark:]:
            if old is MISSING and type(cells) is OpenCells:
                continue
            before, now = (v.value if type(v) is Slot else v for v in (old, cells.get(key, MISSING)))
            if id(cells) not in born and _is_lost(before, now):
                return True
        return False

    def changed_since(self, mark: int) -> bool:
        """Whether anything that was there at `mark` has been written to."""
        born = self.born(mark)
        return any(id(cells) not in born for cells, _, _ in self.trail[mark:])

    def born(self, mark: int) -> set[int]:
        """The ids of the cells that are new since `mark`."""
        return {id(cells) for cells, key, _ in self.trail[mark:] if key is _BORN}

    def _foreign(self) -> list[tuple[Cells, str, Any]]:
        born = self.born(0)
        return [entry for entry in self.trail if id(entry[0]) not in born]

    @contextmanager
    def lasting(self) -> Iterator[None]:
        """Compute something that outlives the current recipe, blind to what that did to shared objects."""
        self.spend(len(self.trail) // 256)
        foreign, outer = self._foreign(), self.trail
        current = [(cells, key, cells.get(key, MISSING)) for cells, key, _ in foreign]
        for entry in reversed(foreign):
            _put(*entry)
        self.trail = []
        was_importing, self._is_importing = self._is_importing, True
        try:
            yield
        finally:
            written = [key for _, key, _ in self._foreign()]
            self.patched = self.patched or any(key is not BLURRED for key in written)
            self._was_altered = self._was_altered or bool(written)
            self._is_importing = was_importing
            self.trail = outer
            for entry in current:
                _put(*entry)


class Merger:
    """Keeps what several paths agree on. The heap must be as it was before they parted."""

    def __init__(self, heap: Heap, paths: Sequence[Changes], reason: str) -> None:
        self._heap = heap
        self._reason = reason
        self._made: dict[tuple[int, ...], Any] = {}
        self._seen_by: dict[int, list[Changes]] = {}
        for path in paths:
            for identity, key in path:
                if key is _BORN:
                    self._seen_by.setdefault(identity, []).append(path)
        written = {place: cells for path in paths for place, (cells, _) in path.items()}
        heap.spend(len(written) * len(paths) // 8)
        shared = []
        for place, cells in written.items():
            old = cells.get(place[1], MISSING)
            values = [path[place][1] if place in path else old for path in self._seen_by.get(place[0], paths)]
            if len(values) == 1 or place[1] is _BORN:
                heap.write(cells, place[1], values[0])
            else:
                shared.append((cells, place[1], values))
        for cells, key, values in shared:
            heap.write(cells, key, self._cell(values, CLASS_BODY in cells or key in vars(builtins)))

    def _cell(self, values: list[Any], shadows: bool = False) -> Any:
        present = [value for value in values if value is not MISSING]
        if not present:
            return MISSING
        if type(present[0]) is not Slot:  # a variable: reading it where it is unbound would fail
            if shadows and len(present) < len(values):  # unless another of its name shows through
                return either(self._reason, present)
            return self.value(present)
        held = [slot.value for slot in present]
        merged = self.value(held) if len(present) == len(values) else either(self._reason, held)
        sites = {(slot.path, *slot.site) for slot in present}
        return Slot(merged, present[0].path, present[0].site[: 8 if len(sites) == 1 else 4])

    def value(self, values: Sequence[Any]) -> Any:
        first, kind = values[0], type(values[0])
        if all(value is first for value in values):
            return first
        self._heap.spend(1)
        if all(type(value) is kind for value in values) and (merged := self._alike(values)) is not MISSING:
            return merged
        self._heap.spend(sum(len(value.candidates) for value in values if type(value) is Either) // 8)
        reasons = (value.reason for value in values if isinstance(value, Unknown))
        return either(next(reasons, self._reason), values)

    def _alike(self, values: Sequence[Any]) -> Any:
        """One value for several of one type, or MISSING."""
        first, kind = values[0], type(values[0])
        if kind in SCALARS or kind in (External, set, range, PATH):
            return first if all(_same(value, first) for value in values) else MISSING
        if kind in (tuple, list) and all(len(value) == len(first) for value in values):
            return kind(map(self.value, zip(*values, strict=True)))
        if kind is dict and all(list(value) == list(first) for value in values):
            return {key: self.value([value[key] for value in values]) for key in first}
        if kind in (Box, Record):
            return self._objects(values) or MISSING
        return MISSING

    def _objects(self, values: Sequence[Any]) -> Box | Record | None:
        """One object in place of those that each path made for itself."""
        first = values[0]
        identity = tuple(map(id, values))
        kinds = {value.kind if type(value) is Box else value.cls for value in values}
        if len(kinds) > 1 or any(len(self._seen_by.get(id(value.cells), ())) != 1 for value in values):
            return None
        if identity not in self._made:
            made = (
                self._heap.box(None, first.kind) if type(first) is Box else self._heap.record(first.cls, {})
            )
            self._made[identity] = made
            for key in dict.fromkeys(key for value in values for key in value.cells):
                cells = [value.cells.get(key, MISSING) for value in values]
                made.cells[key] = self.value(cells) if key is CONTENT else self._cell(cells)
        merged: Box | Record = self._made[identity]
        return merged
