"""Which of a file's functions and values may be configs."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from parlint.core.values import Unknown
from parlint.languages.python.operators import shallow
from parlint.languages.python.values import Function, Open, Record, Slot
from parlint.languages.python.views import Constant, Def
from parlint.load.python import drafts
from parlint.load.python.interpreter import Interpreter
from parlint.load.python.packages import RECIPE_ENDINGS
from parlint.load.python.settings import has_writes
from parlint.recipe import keys
from parlint.recipe.recipe import Draft


def passed_on(interpreter: Interpreter, value: Any) -> Any:
    """For the result of an unknown helper, the config that it was given, of which nothing is certain now."""
    if type(value) is not Open or drafts.is_config(interpreter, value):
        return value
    given = [one for one in value.holds if type(one) is Record and drafts.is_config(interpreter, one)]
    return given[0] if len(given) == 1 and value.name.endswith("()") and not has_writes(value) else value


def items_in(cells: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    """What the dicts and lists among some variables hold, as in `CONFIGS[small]`."""
    for variable, value in cells.items():
        content = shallow(value)
        if isinstance(content, dict | list | tuple):
            pairs = content.items() if isinstance(content, dict) else enumerate(content)
            yield from ((f"{variable}[{key}]", item) for key, item in pairs if type(item) is Record)


def locals_of(function: Any) -> Mapping[str, Any]:
    """The variables that a function's last call left."""
    return function.last_call.cells if type(function) is Function and function.last_call else {}


def are_same(first: Draft, second: Draft) -> bool:
    def written(draft: Draft) -> dict[str, Any]:
        values = draft.settings.items()
        return {
            key: (v.span, v.data if v.known else None)
            for key, v in values
            if key not in (keys.GPUS, keys.GPU)
        }

    return written(first) == written(second)


def is_sized(provider: Draft) -> bool:
    """Whether a class is a model of its own, and no mere base for those that AutoBridge fills in."""
    sizes = (provider.settings.get(key) for key in (keys.LAYERS, keys.TP, keys.PP, keys.CP, keys.EP))
    return any(size and isinstance(size.data, int) and size.data > 1 for size in sizes)


def may_be_recipe(function: Def) -> bool:
    if function.name.startswith("_") or function.name == "main":
        return False
    return not function.needs_arguments or function.name.endswith(RECIPE_ENDINGS)


def open_defaults(function: Def) -> dict[str, Slot]:
    """The arguments of an entry point. Whatever starts it may replace its defaults."""
    given = {}
    for parameter in function.parameters:
        if parameter.named and parameter.default:
            constant = Constant.of(parameter.default)
            unknown = Unknown(
                f"{function.name} may be given {parameter.name}", constant and (constant.value,)
            )
            given[parameter.name] = Slot(unknown)
    return given
