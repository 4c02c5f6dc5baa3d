"""A recipe that another file or the command line names."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from parlint.core.errors import InputError
from parlint.core.span import Span
from parlint.core.values import Value
from parlint.languages.python.flow import Jump
from parlint.languages.python.machine import TooManyPaths
from parlint.languages.python.operators import from_data
from parlint.languages.python.values import Arguments, Function, Module, Native, Slot
from parlint.load.python import drafts
from parlint.load.python.discover import FileReader
from parlint.load.python.interpreter import Interpreter, interpreter_for
from parlint.load.python.packages import BRIDGE, RECIPE_PACKAGES
from parlint.load.workspace import Workspace
from parlint.recipe import keys
from parlint.recipe.recipe import Draft

_DOTTED = re.compile(r"[A-Za-z_]\w*(\.[A-Za-z_]\w*)*")


def named_recipe(
    name: str, folder: str, near: str, workspace: Workspace, arguments: Mapping[str, Value]
) -> Draft | None:
    path, separator, function = name.partition("::")
    if separator or name.endswith(".py"):
        return _in_file(workspace.tree.resolve(folder, path), function, workspace, arguments)
    if not _DOTTED.fullmatch(name):
        return None
    model = workspace.options.flags.values.get(keys.MODEL_ID)
    interpreter = interpreter_for(
        workspace, near, model and (str(model.data), workspace.options.flags.folder)
    )
    m, short = interpreter.machine, name.rpartition(".")[2]
    with m.trial(Span(near)), suppress(TooManyPaths):
        callee = _resolve(interpreter, name, near)
        if type(callee) is Function:
            span = Span(callee.scope.module.path, *callee.place)
        elif type(callee) is Native:
            span = Span(callee.name.rpartition(".")[0].replace(".", os.sep) + ".py")
        else:
            return None
        with suppress(Jump):
            value = m.call(callee, Arguments([], _keywords(interpreter, arguments), m.here()))
            if drafts.is_config(interpreter, value):
                draft = drafts.write(interpreter, value, span, short, model is not None).draft
                package = drafts.reader_of(interpreter, value).package
                draft.base = f"{short} from {interpreter.provenance(package)}"
                return draft
    return None


def _keywords(interpreter: Interpreter, arguments: Mapping[str, Value]) -> dict[str, Slot]:
    return {
        name: Slot(
            from_data(interpreter.machine, value.data),
            *((value.span.path, value.span[1:]) if value.span else (value.via,)),
        )
        for name, value in arguments.items()
    }


def _in_file(path: str, function: str, workspace: Workspace, arguments: Mapping[str, Value]) -> Draft | None:
    if not workspace.tree.is_file(path):
        return None
    reader = FileReader(workspace.tree.source(path), workspace)
    keywords = _keywords(interpreter_for(workspace, path), arguments)
    found = reader.member(function, keywords) if function else reader.drafts(None)
    if not found:
        return None
    draft = found[0]
    own = f"{os.path.basename(path)}::{function}" if function else os.path.basename(path)
    draft.base = " over ".join(filter(None, (own, draft.base)))
    return draft


def _resolve(interpreter: Interpreter, name: str, near: str) -> Any:
    importer = interpreter.machine.importer
    module, _, short = name.rpartition(".")
    if module:
        return importer.member(importer.module(module, Module("", near)), short)
    table = interpreter.host.tables[BRIDGE]
    if (root := interpreter.host.sources.get(BRIDGE)) is None:
        return table.value(interpreter.machine, short)
    # The table knows where the name used to be, which saves reading every recipe file.
    if home := table.resolve(short):
        found = _resolve(interpreter, f"{home.rpartition('.')[0]}.{short}", near)
        if type(found) is Function:
            return found
    return _search(interpreter, root, short)


def _search(interpreter: Interpreter, root: str, name: str) -> Any:
    tree = interpreter.workspace.tree
    binding = re.compile(rf"^def {name}\(|\w as {name}(,|$)|^{name} *=", re.M)
    for package in RECIPE_PACKAGES:
        for path in tree.files(os.path.join(root, "megatron", "bridge", package)):
            with suppress(InputError):
                text = tree.source(path).text if path.endswith(".py") else ""
                binds = name in text and binding.search(text)
                found = binds and interpreter.machine.importer.member(interpreter.module(path), name)
                if type(found) is Function:
                    return found
    return None
