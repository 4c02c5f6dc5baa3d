"""From a value that the interpreter worked out to a draft, in whichever dialect."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from parlint.core import rule_names
from parlint.core.findings import Finding, Severity
from parlint.core.span import Span
from parlint.load.python.interpreter import Interpreter
from parlint.load.python.packages import RECIPE_ENDINGS
from parlint.load.python.settings import Writer
from parlint.load.readers import PythonReader
from parlint.recipe.dialect import Dialect
from parlint.recipe.recipe import Draft
from parlint.recipe.release import Release


class PythonConfig(NamedTuple):
    """A value for a dialect to write as a draft."""

    interpreter: Interpreter
    value: Any
    span: Span
    name: str | None
    model_named: bool
    """The user names a model, by a flag, a comment or the project settings."""

    def writer(self, dialect: Dialect, release: Release) -> Writer:
        draft = Draft(self.span, self.name, dialect, release)
        return Writer(draft, self.interpreter.machine, self.interpreter.class_defaults)

    def missing_base(self, name: str, package: str, way_out: str) -> Finding:
        where = self.interpreter.provenance(package)
        message = f"the base recipe {name} is not in {where}, so what it sets is unknown"
        return Finding(message, help=way_out, span=self.span, rule=rule_names.MISSING_BASE)

    def refused_arguments(self, more_help: str = "") -> Iterator[Finding]:
        """A warning only, since recipes of other releases took their settings as arguments."""
        for function, keyword, slot in self.interpreter.machine.refused_keywords:
            if function.endswith(RECIPE_ENDINGS) and slot.site:
                yield Finding(
                    f"{function} takes no argument {keyword}, so the call fails",
                    help=f"set it on the config that the recipe returns{more_help}",
                    severity=Severity.WARNING,
                    span=slot.span,
                    rule=rule_names.INVALID_ARGUMENT,
                )


def _readers(interpreter: Interpreter) -> list[PythonReader]:
    return [dialect.python for dialect in interpreter.workspace.dialects if dialect.python]


def is_config(interpreter: Interpreter, value: Any) -> bool:
    return any(reader.is_config(value) for reader in _readers(interpreter))


def reader_of(interpreter: Interpreter, value: Any) -> PythonReader:
    """The last one also takes what is no whole config: a provider, or the result of an unreadable recipe."""
    *others, last = _readers(interpreter)
    return next((reader for reader in others if reader.is_config(value)), last)


def write(interpreter: Interpreter, value: Any, span: Span, name: str | None, model_named: bool) -> Writer:
    """The draft of a config or of a provider, in the writer that made it."""
    return reader_of(interpreter, value).write(PythonConfig(interpreter, value, span, name, model_named))


def describe_base(interpreter: Interpreter, value: Any, calls: Sequence[str]) -> str:
    """The first recipe from elsewhere among the dotted names that were called, and where it was found."""
    recipes = [name for name in calls if name.endswith((*RECIPE_ENDINGS, "_common", "_common_vlm"))]
    if not recipes:
        return ""
    module, _, function = recipes[0].rpartition(".")
    reader = reader_of(interpreter, value)
    where = interpreter.provenance(reader.package)
    if not module.startswith(reader.package + "."):
        return f"{function} from {module}, with {where}"
    return f"{'.'.join(recipes[0].split('.')[-reader.recipe_name_parts :])} from {where}"
