"""Calls of functions and of classes."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from parlint.core.values import Unknown
from parlint.languages.python import attributes
from parlint.languages.python.flow import Join
from parlint.languages.python.forgetting import REFLECTION, doubted, forget
from parlint.languages.python.nodes import Node, is_suspended
from parlint.languages.python.values import (
    BLURRED,
    MISSING,
    SCALARS,
    Arguments,
    Class,
    External,
    Factory,
    Function,
    Native,
    Partial,
    Record,
    Scope,
    Slot,
    either,
)

if TYPE_CHECKING:
    from parlint.languages.python.machine import Machine

DEPTH = 40
_VALUE_TYPES = frozenset({"Enum", "NamedTuple", "tuple", "list", "dict", "str", "int"})
_SIGNATURE = frozenset({"__defaults__", "__kwdefaults__", "__code__"})
_REACH_VARIABLES = frozenset(
    {"inspect.currentframe", "inspect.stack", "sys._getframe"} | {f"builtins.{name}" for name in REFLECTION}
)
_KEEP_NOTHING = ("builtins.", "collections.", "functools.", "itertools.", "operator.", "dataclasses.")
_HARMLESS = (
    *("logging.", "warnings.", "os.", "sys.std", "json.", "pprint.", "pathlib.", "re.", "math.", "time."),
    *("datetime.", "typing.", "pickle.", "yaml.", "rich.", "loguru.", "socket.", "uuid.", "tempfile."),
    *(f"inspect.{name}" for name in ("signature", "is", "getdoc")),
    *(f"dataclasses.{name}" for name in ("astuple", "fields", "is_dataclass")),
    *(f"builtins.{name}" for name in ("print", "repr", "format", "id", "hash", "callable", "open", "dir")),
    "builtins.issubclass",
)


def is_harmless(name: str) -> bool:
    """Whether a function without source leaves its arguments as they are, and returns no part of them."""
    return name.startswith(_HARMLESS) or (name.startswith("builtins.") and name.endswith("Error"))


def call(m: Machine, function: Any, arguments: Arguments, name: str = "") -> Any:
    kind = type(function)
    if kind is Function:
        return _call_function(m, function, arguments)
    if kind is Native:
        return function.run(m, arguments)
    if kind is Partial:
        return call(m, function.function, arguments.after(function.positional, function.keywords), name)
    if kind is Class:
        return _construct(m, function, arguments)
    if kind is External:
        if (result := m.host.call(m, function, arguments)) is not MISSING:
            return result
        return _call_external(m, function, arguments)
    if method := attributes.special(m, function, "__call__"):
        return call(m, method, arguments)
    return m.opaque(f"{name or 'a function'}()", [function, *arguments.values()])


def _call_external(m: Machine, function: External, arguments: Arguments) -> Any:
    name, given = function.name, arguments.values()
    if name in _REACH_VARIABLES:
        given += (*m.importer.scopes(), *(caller.last_call for caller, _, _ in m.stack))
    elif name == "builtins.super" and m.stack and (active := m.stack[-1][0]).last_call:
        own = [] if m.host.trusts(active.qualified) else active.parameters[:1]
        given += (active.last_call.cells.get(first) for first, _, _ in own)
    if not is_harmless(name):
        keeper = None if name.startswith(_KEEP_NOTHING) else function
        return m.opaque(f"{name}()", given, keeper)
    m.forget_calls(name, given)
    return m.opaque(f"{name}()", ())


def _call_function(m: Machine, function: Function, arguments: Arguments) -> Any:
    if function.wrapper or (function.cells and not _SIGNATURE.isdisjoint(function.cells)):
        return _call_wrapped(m, function, arguments)
    if (results := function.results) is None:
        return m.results.of(function, arguments, lambda: _enter(m, function, arguments))
    given = arguments.values()
    key = repr((list(arguments.keywords), given)) if all(type(one) in SCALARS for one in given) else None
    is_full = function.capacity is not None and len(results) >= function.capacity
    if key is None or BLURRED in results or (is_full and key not in results):
        return m.opaque(f"the cache of {function.name}()", [function, *given])
    if key not in results:
        m.heap.write(results, key, Slot(_enter(m, function, arguments)))
    return results[key].value


def _call_wrapped(m: Machine, function: Function, arguments: Arguments) -> Any:
    """A decorator that is not followed may change what goes in and what comes out."""
    reason = f"{function.wrapper or 'a new signature'} may change it ({m.where()})"

    def blurred(slot: Slot) -> Slot:
        return slot._replace(value=doubted(slot.value, reason)) if type(slot.value) in SCALARS else slot

    keywords = {name: blurred(slot) for name, slot in arguments.keywords.items()}
    given = Arguments([blurred(slot) for slot in arguments.positional], keywords, arguments.at)
    given.vague = Unknown(reason)
    forget(m, arguments.values(), reason)
    result = m.fork(lambda: _enter(m, function, given))
    forget(m, [function, result, *arguments.values()], reason)
    m.may_raise()
    return result if type(result) is Record else doubted(result, reason)


def match(parameters: Node, arguments: Arguments) -> tuple[dict[str, Slot], list[Slot], dict[str, Slot]]:
    """The argument for each named parameter that has one, then those left over for `*` and for `**`."""
    ordered = [name for name, kind, _ in parameters if not kind]
    named = {name for name, kind, _ in parameters if kind in ("", "keyword")}
    matched, spare = dict(zip(ordered, arguments.positional, strict=False)), {}
    for keyword, slot in arguments.keywords.items():
        if keyword in named:
            matched[keyword] = slot
        else:
            spare[keyword] = slot
    return matched, arguments.positional[len(ordered) :], spare


def _bind(m: Machine, function: Function, arguments: Arguments) -> dict[str, Any] | None:
    """The parameters' values, or None if the call does not fit them."""
    matched, extra, spare = match(function.parameters, arguments)
    vague = arguments.vague
    if len(matched) + len(extra) + len(spare) < len(arguments.positional) + len(arguments.keywords):
        return None  # one is given twice
    if spare and all(kind != "**" for _, kind, _ in function.parameters):
        m.note_refused_keywords(function.name, spare)
    cells: dict[str, Any] = {}
    for name, kind, _ in function.parameters:
        if kind == "*":
            cells[name], extra = tuple(slot.value for slot in extra) if vague is None else vague, []
        elif kind == "**":
            given = {keyword: slot.value for keyword, slot in spare.items()}
            content = given if vague is None else either(vague.reason, [vague, *given.values()])
            cells[name], spare = m.heap.box(content, dict), {}
        elif name in matched:
            cells[name] = matched[name].value
        elif vague is not None:
            cells[name] = either(vague.reason, [vague, function.defaults.get(name)])
        elif name in function.defaults:
            cells[name] = m.force(function.defaults[name])
        else:
            return None
    return None if extra or spare else cells


def _enter(m: Machine, function: Function, arguments: Arguments) -> Any:
    body = function.body
    # Recursion behind an unknown test would never reach its base case.
    endless = m.doubt and any(active is function and doubt < m.doubt for active, _, doubt in m.stack)
    if is_suspended(body) or endless or (cells := _bind(m, function, arguments)) is None:
        return m.opaque(f"{function.name}()", [function, *arguments.values()])
    if len(m.stack) >= DEPTH:
        m.refuse(f"calls nest more than {DEPTH} deep; is there an endless recursion?")
    scope = Scope(function.scope.module, function.scope, function)
    scope.cells, function.last_call = cells, scope
    m.heap.adopt(cells)
    end, path, place, loops = Join(m.heap), m.path, m.place, m.loops
    m.called.append(function.qualified)
    m.stack.append((function, end, m.doubt))
    m.loops = []
    try:
        return end.finish(lambda: m.run(body, scope))
    finally:
        m.stack.pop()
        m.path, m.place, m.loops = path, place, loops


def own_method(m: Machine, cls: Class, name: str, after: Class | None = None) -> Function | None:
    """A method that sets up an object, if it is to be followed."""
    member = cls.member(name, after)
    function = m.force(member.value) if member else None
    return function if type(function) is Function and m.host.follows(function) else None


def _construct(m: Machine, cls: Class, arguments: Arguments) -> Any:
    if "TypedDict" in cls.names:
        return m.call(m.importer.external("builtins.dict"), arguments)
    if cls.names & _VALUE_TYPES or cls.member("__new__"):
        return m.opaque(f"{cls.name}()", [cls.member("__new__"), cls.member("__init__"), *arguments.values()])
    record = m.heap.record(cls, {})
    if cls.foreign:
        return m.opaque(f"{cls.name}()", [record, *arguments.values()])
    set_up(m, record, arguments)
    return record


def set_up(m: Machine, record: Record, arguments: Arguments, after: Class | None = None) -> None:
    """Run the first `__init__` of the lineage, which a dataclass has without showing it."""
    lineage = record.cls.lineage[record.cls.lineage.index(after) + 1 if after else 0 :]
    first = next((cls for cls in lineage if "__init__" in cls.members or cls.defaults is not None), None)
    if first and "__init__" in first.members and (constructor := own_method(m, first, "__init__")):
        m.call(constructor, arguments.after([Slot(record)]))
        return
    hosted = any(map(m.host.is_declarative, lineage))
    if not first and not hosted:
        return
    initialise(m, record, arguments, None if hosted else first)
    if first and not hosted and set(first.all_fields()) != {name for name in record.cells if name[0] != "<"}:
        m.may_raise()
    if not (after and hosted):
        finish(m, record)


def finish(m: Machine, record: Record) -> None:
    """Run `__post_init__`. What it is given besides the object is unknown."""
    if finisher := own_method(m, record.cls, "__post_init__"):
        arguments = Arguments([Slot(record)], {}, m.here())
        arguments.vague = m.unknown("it is an InitVar") if len(finisher.parameters) > 1 else None
        m.call(finisher, arguments)


def initialise(m: Machine, record: Record, arguments: Arguments, dataclass: Class | None = None) -> None:
    """Keep the arguments as attributes. A `dataclass` gives its defaults too; a library's class does not."""
    cls = dataclass or record.cls
    fields = cls.all_fields() if arguments.positional else []
    # The fields of a base that is known by name only would come first.
    ordered = cls.ordered and (cls.complete or bool(cls.member("__init__")))
    given: Mapping[str, Slot] = dict(zip(fields if ordered else (), arguments.positional, strict=False))
    if arguments.vague is not None or len(given) < len(arguments.positional):
        m.heap.write(record.cells, BLURRED, m.unknown(f"not all arguments of {cls.name}() are known"))
    for name, slot in {**given, **arguments.keywords}.items():
        if spelt := m.host.spelling(record, name):
            m.heap.write(record.cells, spelt, slot)
        else:
            _absorb(m, record, slot.value)
    defaults = dict(cls.factories())
    if dataclass:
        defaults = {name: s for one in reversed(cls.lineage) for name, s in (one.defaults or {}).items()}
    for name, slot in defaults.items():
        if name not in record.cells and BLURRED not in record.cells:
            value = m.apply(m.force(slot.value.make)) if type(slot.value) is Factory else slot.value
            m.heap.write(record.cells, name, slot._replace(value=value))


def _absorb(m: Machine, record: Record, part: Any) -> None:
    """Take over the state of an object whose attributes this one presents as its own."""
    if type(part) is not Record:
        m.heap.write(record.cells, BLURRED, m.unknown(f"a part of {record.cls.name}() is unknown"))
        return
    inherited = {n: s for c in reversed(part.cls.lineage) for n, s in c.members.items() if n in c.fields}
    for name, slot in {**inherited, **part.cells}.items():
        if isinstance(slot, Unknown):
            m.heap.write(record.cells, name, slot)
        elif name not in record.cells and type(slot.value) is not Factory:
            m.heap.write(record.cells, name, slot._replace(value=m.force(slot.value)))
    part.cells = record.cells


def _class_of(owner: Any) -> Class:
    cls: Class = owner.cls if type(owner) is Record else owner
    return cls


def call_inherited(m: Machine, scope: Scope, name: str, arguments: Arguments) -> Any:
    """`super().name(...)`."""
    function = scope.function
    first: Any = scope.cells.get(function.parameters[0][0]) if function and function.parameters else None
    if not function or type(first) not in (Record, Class) or function.owner not in _class_of(first).lineage:
        return m.opaque(f"super().{name}()", [first, *arguments.values()])
    if name == "__init__" and type(first) is Record:
        return set_up(m, first, arguments, function.owner)
    if inherited := own_method(m, _class_of(first), name, function.owner):
        return m.call(attributes.bind(m, inherited, first), arguments)
    if name == "__setattr__" and type(first) is Record and isinstance(arguments.get(0), str):
        return attributes.store(m, first, arguments.get(0), arguments.positional[-1])
    if name == "__post_init__" or m.host.only_reads(_class_of(first), name):
        return None
    return m.opaque(f"super().{name}()", [first, *arguments.values()])
