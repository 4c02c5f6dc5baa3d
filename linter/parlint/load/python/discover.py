"""The configs in one file: what its script trains, its recipe functions and its provider classes."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

from parlint.core import rule_names
from parlint.core.errors import InputError
from parlint.core.findings import Finding
from parlint.core.limits import Budget
from parlint.core.source import Source
from parlint.core.span import Span
from parlint.core.values import Unknown
from parlint.languages.python.flow import Jump
from parlint.languages.python.machine import STEPS, TooManyPaths
from parlint.languages.python.top_level import TopLevel
from parlint.languages.python.values import Arguments, Class, Function, Module, Open, Slot
from parlint.languages.python.views import parameters_of
from parlint.load.comments import comment_context
from parlint.load.python import drafts
from parlint.load.python.candidates import (
    are_same,
    is_sized,
    items_in,
    locals_of,
    may_be_recipe,
    open_defaults,
    passed_on,
)
from parlint.load.python.editor import Anchor, PythonEditor, at_end, before_launch, before_return
from parlint.load.python.failures import certain_exception, missing_return
from parlint.load.python.interpreter import Interpreter, interpreter_for
from parlint.load.python.packages import RECIPE_ENDINGS
from parlint.load.python.prefilter import defines_provider, may_launch, reads_its_start, sets_sizes
from parlint.load.python.products import find_formulas
from parlint.load.python.sections import is_provider
from parlint.load.python.settings import Writer
from parlint.load.workspace import Workspace
from parlint.recipe import keys
from parlint.recipe.recipe import Draft

_TOO_MANY_PATHS = "the code has too many paths to follow"
_CONFIGS = 1_000
_FILE_STEPS = 4 * STEPS


class _Unreadable(Exception):
    """A function gives no result. The argument says why."""


class FileReader:
    def __init__(self, source: Source, workspace: Workspace) -> None:
        self._source = source
        self._path = source.path
        self._workspace = workspace
        body = interpreter_for(workspace, self._path).machine.importer.syntax(self._path)
        self._file = TopLevel(source, body)
        self._budget = Budget(_FILE_STEPS, "steps to evaluate the configs of this file", Span(self._path))
        self._own: Interpreter | None = None
        """The interpreter for one start of the script, in place of the one that files share."""
        self._has_launched = False
        self._helpers: set[str] = set()
        """The file's functions that ran on the way to a training run."""

    def drafts(self, only: str | None) -> list[Draft]:
        if only is not None:
            found = self.member(only, {}) or [draft for draft in self._script() if draft.name == only]
        else:
            found = self._all() or self._providers()
        for formula in find_formulas(self._path, self._source.text, self._file.body) if found else ():
            owners = [draft for draft in found if formula.span.line in self._file.lines_of(draft.name)]
            for draft in owners or found:
                draft.products.append(formula.product(draft))
        return found

    def _all(self) -> list[Draft]:
        if len(self._file.definitions) > _CONFIGS:
            raise InputError(f"the file has more than {_CONFIGS:,} functions and classes", Span(self._path))
        functions = [name for name, function in self._file.functions.items() if may_be_recipe(function)]
        recipes = [draft for name in functions for draft in self.member(name, {}, launched=False)]
        entries = [name for name in self._entry_points() if all(name != recipe.name for recipe in recipes)]
        runs = self._program(entries)
        recipes = [
            recipe
            for recipe in recipes
            if not self._is_helper(recipe.name) or any(are_same(run, recipe) for run in runs)
        ]
        runs = [run for run in runs if not any(are_same(run, recipe) for recipe in recipes)]
        return self._with_defaults(runs, entries, bool(recipes)) + recipes

    def _program(self, entries: list[str]) -> list[Draft]:
        return self._script() or [run for name in entries for run in self._trained_by(name)]

    def _with_defaults(self, runs: list[Draft], entries: list[str], has_recipes: bool) -> list[Draft]:
        """A launcher read alone: estimates assume what it trains when it is given nothing."""
        if len(runs) > 1 or (has_recipes and not runs) or not reads_its_start(self._source.text):
            return runs

        from parlint.load.python.started import Start, assume_defaults, started

        shared = self._interpreter(1)
        self._own = started(shared, self._path, Start(), assumes=True)
        try:
            by_default = [draft for draft in self._program(entries) if draft.settings]
        finally:
            self._own = None
        if len(by_default) != 1:
            return runs
        reason = "it depends on how the script is started; check the script that launches it"
        return [assume_defaults(next(iter(runs), None), by_default[0], shared, reason)]

    def launched(self, interpreter: Interpreter) -> list[Draft]:
        """What the script hands over for training in one start of it, or that it fails before it can."""
        self._own = interpreter
        drafts = self._program(self._entry_points())
        failed = any(one.rule == rule_names.FAILING_CODE for draft in drafts for one in draft.remarks)
        return drafts if failed or self._has_launched else []

    def _entry_points(self) -> list[str]:
        """The functions that no other calls, which Hydra, Fire, Ray and the like are handed."""
        if not may_launch(self._source.text):
            return []
        return self._file.uncalled_functions()

    def _trained_by(self, name: str) -> list[Draft]:
        found = self.member(name, open_defaults(self._file.functions[name]))
        return found if name in self._helpers else []

    def _is_helper(self, name: str | None) -> bool:
        """Whether a function only prepares a run, so that what it returns by default is never trained."""
        if name not in self._helpers or name not in self._file.functions:
            return False
        return bool(self._file.functions[name].parameters) or not name.endswith("_config")

    def _named_model(self, line: int) -> tuple[tuple[str, str] | None, bool]:
        """The model and folder that a flag or a comment names, and whether anything names one."""
        options = self._workspace.options
        layers = [options.flags, comment_context(self._source, line)[0]]
        named = [(str(x.values[keys.MODEL_ID].data), x.folder) for x in layers if keys.MODEL_ID in x.values]
        by_project = any(keys.MODEL_ID in layer.values for layer in options.project(self._path))
        return next(iter(named), None), bool(named) or by_project

    def _interpreter(self, line: int) -> Interpreter:
        return self._own or interpreter_for(self._workspace, self._path, self._named_model(line)[0])

    @contextmanager
    def _trial(self, span: Span) -> Iterator[Interpreter]:
        interpreter = self._interpreter(span.line)
        interpreter.host.launches.clear()
        before = interpreter.machine.spent
        with interpreter.machine.trial(span):
            yield interpreter
        self._budget.spend(interpreter.machine.spent - before)

    def _write(self, interpreter: Interpreter, value: Any, span: Span, name: str | None) -> Writer:
        interpreter.machine.renew()
        writer = drafts.write(interpreter, value, span, name, self._named_model(span.line)[1])
        own = interpreter.module(self._path).name
        calls = [
            call for call in interpreter.machine.called if call.rpartition(".")[0] not in (own, "__main__")
        ]
        writer.draft.base = drafts.describe_base(interpreter, value, calls)
        return writer

    def _editable(self, writer: Writer, lines: Collection[int], anchor: Anchor | None) -> Draft:
        draft = writer.draft
        objects = set(writer.objects)
        draft.editor = PythonEditor(self._source, draft.dialect, writer.slots, objects, lines, anchor)
        return draft

    def member(self, name: str, keywords: Mapping[str, Slot], launched: bool = True) -> list[Draft]:
        """What a function returns or, with `launched`, trains; or the provider that a class makes."""
        span = self._file.span_of(name)
        with self._trial(span) as interpreter:
            try:
                callee, value = self._evaluate(interpreter, name, keywords)
            except _Unreadable as error:
                return self._fails(interpreter, span, name) or self._unreadable(
                    interpreter, span, name, str(error)
                )
            except TooManyPaths:
                return self._unreadable(interpreter, span, name, _TOO_MANY_PATHS)
            value = passed_on(interpreter, value)
            if drafts.is_config(interpreter, value) or (type(callee) is Class and is_provider(value)):
                writer = self._write(interpreter, value, span, name)
                return [self._editable(writer, self._file.lines_of(name), before_return(self._file, name))]
            if name == "main" or (launched and interpreter.host.launches):
                return self._runs(interpreter, span, name, locals_of(callee))
            if isinstance(value, Unknown):
                return self._unreadable(interpreter, span, name, value.reason)
            if value is None and (finding := missing_return(interpreter, self._file, name, callee)):
                return [self._failed(interpreter, span, name, finding)]
            return []

    def _fails(self, interpreter: Interpreter, span: Span, name: str | None) -> list[Draft]:
        finding = certain_exception(interpreter, self._file, name, span)
        return [self._failed(interpreter, span, name, finding)] if finding else []

    def _failed(self, interpreter: Interpreter, span: Span, name: str | None, finding: Finding) -> Draft:
        draft = self._write(interpreter, Open("the code fails before it gives a config"), span, name).draft
        draft.remarks.append(finding)
        return draft

    def _evaluate(self, interpreter: Interpreter, name: str, keywords: Mapping[str, Slot]) -> tuple[Any, Any]:
        """A member of the module, and what calling it gives. A config is not called."""
        m = interpreter.machine
        callee = m.importer.member(interpreter.module(self._path), name)
        if isinstance(callee, Unknown) or (
            name not in self._file.definitions and name not in self._source.text
        ):
            raise _Unreadable("the module raises an exception on import")
        if drafts.is_config(interpreter, callee):
            return callee, callee
        arguments = Arguments([], dict(keywords), m.here())
        if type(callee) is Function:
            for parameter in parameters_of(callee.parameters):
                if parameter.required:
                    unknown = Unknown(f"{name} is given {parameter.name}")
                    arguments.keywords.setdefault(parameter.name, Slot(unknown))
        try:
            return callee, m.call(callee, arguments)
        except Jump:
            raise _Unreadable(f"{name} raises an exception") from None

    def _unreadable(self, interpreter: Interpreter, span: Span, name: str, reason: str) -> list[Draft]:
        """A function that is plainly a recipe still counts, as one of which nothing is known."""
        function = self._file.functions.get(name)
        if not function or function.returns != "ConfigContainer" or function.needs_arguments:
            return []
        return [self._write(interpreter, Open(reason), span, name).draft]

    def _script(self) -> list[Draft]:
        """What running the file trains; failing that, the configs that it leaves in variables."""
        if "main" not in self._file.definitions and not self._file.calls_anything():
            return []
        span = self._script_span()
        with self._trial(span) as interpreter:
            m, module = interpreter.machine, Module("__main__", self._path)
            try:
                try:
                    m.importer.execute(module, self._file.body)
                except Jump:
                    if (failed := self._fails(interpreter, span, None)) or (m.invocation and m.raised):
                        return failed or self._launched(interpreter, span, None)
                main = module.scope.cells.get("main")
                defined = self._file.functions.get("main")
                if not locals_of(main) and defined and not defined.needs_arguments:
                    with suppress(Jump):
                        m.call(main, Arguments([], open_defaults(defined), m.here()))
                variables = {**module.scope.cells, **locals_of(main)}
            except TooManyPaths:
                variables = {}
                if not interpreter.host.launches and sets_sizes(self._source.text):
                    return [self._write(interpreter, Open(_TOO_MANY_PATHS), span, None).draft]
            return self._runs(interpreter, span, None, variables)

    def _script_span(self) -> Span:
        """`main`, else the statement that takes a recipe, else the top of the file."""
        if "main" not in self._file.definitions:
            for assign, call in self._file.assigned_calls():
                if call.name.endswith(RECIPE_ENDINGS):
                    return Span(self._path, *assign.position)
        return self._file.span_of("main")

    def _runs(
        self, interpreter: Interpreter, span: Span, name: str | None, cells: Mapping[str, Any]
    ) -> list[Draft]:
        return self._launched(interpreter, span, name) or self._held(interpreter, span, name, cells)

    def _launched(self, interpreter: Interpreter, span: Span, name: str | None) -> list[Draft]:
        """The configs that were handed to a function that trains. Only a sole one can be edited."""
        launches = [
            (config, call)
            for given, call in interpreter.host.launches
            if drafts.is_config(interpreter, config := passed_on(interpreter, given))
        ]
        if not launches:
            return []
        self._has_launched = True
        own = ("__main__", interpreter.module(self._path).name)
        called = (call.rpartition(".") for call in interpreter.machine.called)
        self._helpers.update(function for module, _, function in called if module in own)
        if len(launches) > 1:
            return [
                self._write(interpreter, config, span, f"run {number}").draft
                for number, (config, _) in enumerate(launches, 1)
            ]
        config, call = launches[0]
        lines, at = self._file.script_lines(name or "main"), call.at.span
        anchor = (
            before_launch(self._file, at.line) if at and at.path == self._path and at.line in lines else None
        )
        return [self._editable(self._write(interpreter, config, span, name), lines, anchor)]

    def _held(
        self, interpreter: Interpreter, span: Span, name: str | None, cells: Mapping[str, Any]
    ) -> list[Draft]:
        """The configs that were left in variables. Only a sole one can be edited."""
        held = {
            id(value): (variable, value)
            for variable, value in (*items_in(cells), *cells.items())
            if drafts.is_config(interpreter, value)
        }
        if len(held) != 1:
            return [
                self._write(interpreter, config, span, variable).draft for variable, config in held.values()
            ]
        ((variable, config),) = held.values()
        entry = name or "main"
        anchor = (
            None if entry in self._file.definitions or variable not in cells else at_end(self._file, variable)
        )
        writer = self._write(interpreter, config, span, name)
        return [self._editable(writer, self._file.script_lines(entry), anchor)]

    def _providers(self) -> list[Draft]:
        if not defines_provider(self._source.text):
            return []
        classes = [name for name, cls in self._file.classes.items() if cls.bases]
        found = [draft for name in classes if self._is_provider(name) for draft in self.member(name, {})]
        return [draft for draft in found if is_sized(draft)]

    def _is_provider(self, name: str) -> bool:
        with self._trial(Span(self._path)) as interpreter, suppress(TooManyPaths):
            cls = interpreter.machine.importer.member(interpreter.module(self._path), name)
            return type(cls) is Class and any("Provider" in ancestor for ancestor in cls.names)
        return False
