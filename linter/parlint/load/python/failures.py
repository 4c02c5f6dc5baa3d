"""Recipes and scripts that cannot get as far as training."""

from __future__ import annotations

from typing import Any

from parlint.core import rule_names
from parlint.core.findings import Finding
from parlint.core.span import Span
from parlint.languages.python.machine import Machine
from parlint.languages.python.top_level import TopLevel
from parlint.languages.python.values import Class, External
from parlint.load.python import drafts
from parlint.load.python.candidates import locals_of
from parlint.load.python.interpreter import Interpreter
from parlint.load.python.packages import RECIPE_ENDINGS
from parlint.load.python.prefilter import may_launch

# These say that the code is not meant to be run like this, which is no mistake in it.
_DELIBERATE = ("SystemExit", "NotImplementedError", "ImportError", "ModuleNotFoundError")
_NOT_RECIPES = ("print", "show", "dump", "save", "write", "log", "check", "validate", "test", "export")


def certain_exception(
    interpreter: Interpreter, file: TopLevel, name: str | None, span: Span
) -> Finding | None:
    """For a recipe without parameters or, without a `name`, a script that has ended before it trained."""
    m, function = interpreter.machine, file.functions.get(name or "")
    if interpreter.host.launches or (name and (not function or function.parameters)):
        return None
    called = m.called[1:] if name else m.called
    makes_config = any(call.endswith(RECIPE_ENDINGS) for call in called)
    if not makes_config and (name or not may_launch(file.source.text)):
        return None
    return _raised(m, name or "the script", span)


def _raised(m: Machine, what: str, span: Span) -> Finding | None:
    """`span` is the place of the code, for an exception in another file."""
    if m.raised is None or not isinstance(m.raised.value, External | Class):
        return None
    name, at = m.raised.value.name.rpartition(".")[2], m.raised.span
    if name in _DELIBERATE or at is None:
        return None
    code = m.tree.source(at.path).line(at.line).strip()[:100]
    if at.path == span.path:
        return Finding(f"{what} always raises {name}", label="here", span=at, rule=rule_names.FAILING_CODE)
    where = f"{at.path.rpartition('/')[2]}:{at.line}"
    message = f"{what} always raises {name}"
    return Finding(message, help=f"see {where}: {code}", span=span, rule=rule_names.FAILING_CODE)


def missing_return(interpreter: Interpreter, file: TopLevel, name: str, callee: Any) -> Finding | None:
    """For a function that has returned None."""
    function = file.functions.get(name)
    if not function or function.parameters or interpreter.host.launches:
        return None
    if not name.endswith(RECIPE_ENDINGS) or name.startswith(_NOT_RECIPES):
        return None
    built = any(drafts.is_config(interpreter, value) for value in locals_of(callee).values())
    if not built or name not in file.uncalled_functions():
        return None
    span = file.span_of(name)
    message = f"{name} builds a config, but returns None"
    return Finding(message, help="return the config", span=span, rule=rule_names.FAILING_CODE)
