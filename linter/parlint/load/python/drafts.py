"""From a value that the interpreter worked out to a draft, in whichever framework."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from parlint.core.findings import Finding
from parlint.core.span import Span
from parlint.core.wording import closest
from parlint.load.python import bridge, nemo
from parlint.load.python.facts import bridge_facts
from parlint.load.python.frameworks import BRIDGE, NEMO
from parlint.load.python.interpreter import Interpreter
from parlint.load.python.settings import Writer
from parlint.recipe.recipe import Draft
from parlint.recipe.release import KNOWN, bridge_release


def is_config(value: Any) -> bool:
    return bridge.is_config(value) or nemo.is_config(value)


def write(interpreter: Interpreter, value: Any, span: Span, name: str | None, model_named: bool) -> Writer:
    """The draft of a config or of a provider, in the writer that made it."""
    is_nemo = nemo.is_config(value)
    dialect, release = (nemo.DIALECT, nemo.RELEASE) if is_nemo else (bridge.DIALECT, interpreter.host.release)
    writer = Writer(Draft(span, name, dialect, release), interpreter.machine, interpreter.class_defaults)
    if is_nemo:
        nemo.write_config(writer, value)
    elif bridge.is_provider(value):
        bridge.write_provider(writer, value)
    else:
        bridge.write_config(writer, value, model_named)
        bridge.write_hardware(writer, name or "")
    if missing := bridge.missing_recipe(value):
        writer.draft.remarks.append(_missing_base(interpreter, missing, span))
    return writer


def describe_base(interpreter: Interpreter, draft: Draft, calls: Sequence[str]) -> str:
    """The first recipe from elsewhere among the dotted names that were called, and where it was found."""
    recipes = [name for name in calls if name.endswith(("_config", "_recipe", "_common", "_common_vlm"))]
    if not recipes:
        return ""
    module, _, function = recipes[0].rpartition(".")
    package = NEMO if draft.dialect is nemo.DIALECT else BRIDGE
    if not module.startswith(package + "."):
        return f"{function} from {module}, with {interpreter.provenance(package)}"
    name = f"{module.rpartition('.')[2]}.{function}" if package == NEMO else function
    return f"{name} from {interpreter.provenance(package)}"


def _missing_base(interpreter: Interpreter, dotted: str, span: Span) -> Finding:
    name = dotted.rpartition(".")[2]
    releases = [bridge_release(version, "") for version in sorted(KNOWN, reverse=True)]
    if other := next((release for release in releases if bridge_facts(release).resolve(name)), None):
        advice = f"Bridge {other.tables} has it; give --bridge-version or --bridge-source"
    elif meant := closest(name, interpreter.host.tables[BRIDGE].names(), 0.9):
        advice = f"did you mean {meant}?"
    else:
        advice = "give --bridge-source, so that it is read from the source"
    message = f"the base recipe {name} is not in {interpreter.provenance(BRIDGE)}, so what it sets is unknown"
    return Finding(message, help=advice, span=span, rule="missing-base")
