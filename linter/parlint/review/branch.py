"""A branch against its merge base. Both sides come from git, each under its own project settings."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import NamedTuple

from parlint.core import rule_names
from parlint.core.errors import UsageError
from parlint.core.findings import Severity
from parlint.core.git import GitTree, require_repository
from parlint.core.submodules import Submodule
from parlint.diff.compare import gained_and_lost
from parlint.diff.explain import Side
from parlint.engine.check import check_file, rules_for
from parlint.engine.diagnostics import ConfigId, Diagnostic, merge
from parlint.engine.locate import about_file
from parlint.engine.parallel import map_in_order
from parlint.engine.reach import Reach
from parlint.engine.run import crash
from parlint.engine.selection import Selection
from parlint.load.files import reader_name
from parlint.load.loader import Loader, Setup
from parlint.load.targets import Target, expand
from parlint.recipe.recipe import Recipe
from parlint.review import commits, impact
from parlint.review.impact import Impact, Judged
from parlint.review.versions import Identity, Snapshot, alike, find_renamed, identify, read_version


class TouchedConfig(NamedTuple):
    """A config that the branch touches."""

    status: str
    """`changed`, `added`, `removed` or `renamed`."""
    config: ConfigId
    impact: Impact
    was: ConfigId | None = None

    @property
    def notable(self) -> bool:
        """Whether it earns a row in the table."""
        effect = self.impact
        if self.status == "added" and effect.new and effect.new.peak_bytes:
            return True
        if any(obstacle.certain for obstacle in effect.resume_obstacles):
            return True
        return effect.moved or any(map(_serious, effect.gained + effect.lost + effect.hidden))


class Review(NamedTuple):
    root: str
    revision: str
    base: str
    head: str
    entries: list[TouchedConfig]
    """The worst first."""
    gained: list[Diagnostic]
    lost: list[Diagnostic]
    hidden: list[Diagnostic]
    """No longer reported, though not known to be fixed."""
    lacking: list[Submodule]
    """The commits of submodules that are not at hand, where the branch moves one or a config reads it."""
    partly_read: list[str]
    """The files that read from those, and that the branch may change."""
    unseen_move: bool
    """Whether one of those files reads from a submodule that the branch moves."""

    @property
    def notable(self) -> bool:
        """Whether it is worth a new comment."""
        if self.unseen_move:
            return True
        return any(entry.notable for entry in self.entries) or any(map(_serious, self.gained + self.lost))


def _serious(item: Diagnostic) -> bool:
    return item.severity is not Severity.NOTE


class _FileResult(NamedTuple):
    entries: list[TouchedConfig]
    removed: list[Identity]
    added: list[Identity]
    gained: list[Diagnostic]
    """Findings about the file itself."""
    lost: list[Diagnostic]
    lacking: set[Submodule]

    @classmethod
    def empty(cls) -> _FileResult:
        return cls(entries=[], removed=[], added=[], gained=[], lost=[], lacking=set())


class Branch:
    def __init__(self, revision: str, setup: Setup) -> None:
        self.root = require_repository(os.getcwd())
        self._revision = revision
        self._base = GitTree(self.root, commits.merge_base(self.root, revision))
        self._head = GitTree(self.root, "HEAD")
        self._changed, self._renamed = commits.changed_files(self.root, self._base.commit, self._head.commit)
        self._different: dict[str, bool] = {}
        self.new = Loader(self._head, setup, settings=self._head)
        self.old = Loader(self._base, setup, settings=self._base)
        try:
            for path in self._changed:
                rules_for(self.old, path)
        except UsageError:  # broken settings must not block the branch that mends them
            self.old = Loader(self._base, setup, settings=self._head)
        self._moved = [
            (tree, submodule)
            for tree in (self._base, self._head)
            for submodule in filter(None, map(tree.submodule, self._changed))
        ]
        self._recommented = {path for path in self._changed if self._comments_differ(path)}

    def _comments_differ(self, path: str) -> bool:
        if not reader_name(path):
            return False
        before = self._renamed.get(path, path)
        return _comments(self._base.text(before)) != _comments(self._head.text(path))

    def review(self, progress: Callable[[int, int], None]) -> Review:
        paths = self._candidates()
        results = []
        for result in map_in_order(self._review_file, paths, self._crashed):
            results.append(result)
            progress(len(results), len(paths))
        removed = [item for result in results for item in result.removed]
        added = [item for result in results for item in result.added]
        moves = find_renamed(removed, added, self._renamed)
        paired = {*(("added", new) for new in moves), *(("removed", old) for old in moves.values())}
        entries = [x for result in results for x in result.entries if (x.status, x.config) not in paired]
        entries += map_in_order(self._review_move, list(moves.items()), self._review_move)
        entries.sort(key=_urgency)
        parts: list[_FileResult | Impact] = [*results, *(entry.impact for entry in entries)]
        lacking = {submodule for tree, submodule in self._moved if not tree.has(submodule)}
        return Review(
            self.root,
            self._revision,
            self._base.commit,
            self._head.commit,
            entries,
            _worst_first([item for part in parts for item in part.gained]),
            _worst_first([item for part in parts for item in part.lost]),
            _worst_first([item for entry in entries for item in entry.impact.hidden]),
            sorted(lacking.union(*(result.lacking for result in results))),
            [path for path, result in zip(paths, results, strict=True) if result.lacking],
            any(result.lacking & lacking for result in results),
        )

    def _candidates(self) -> list[str]:
        """The files that changed, that might build on one that did, or whose project settings changed."""
        if not self._changed:
            return []
        files = [target.path for target in expand(Target(self.new, self.root))]
        changed = sorted({*self._changed, *filter(self._differs, files)})  # also through a link
        paths = {path for path in changed if reader_name(path) and not self.new.project(path).excludes(path)}
        if self._moved:  # loading the repository's own files costs less than following names through Bridge
            paths.update(files)
        else:
            paths.update(filter(self._resettled, files), Reach(files, self.new).of(changed, self._base))
        return sorted(paths.difference(old for new, old in self._renamed.items() if new in paths))

    def _differs(self, path: str) -> bool:
        if path not in self._different:
            self._different[path] = self._base.fingerprint(path) != self._head.fingerprint(path)
        return self._different[path]

    def _only_edits_code(self, version: Snapshot) -> bool:
        """Whether all that changed under a file is the text of Python modules."""
        changed = filter(self._differs, version.depends)
        return all(x.endswith(".py") and self._base.is_file(x) and self._head.is_file(x) for x in changed)

    def _resettled(self, path: str) -> bool:
        return self.old.project(path) != self.new.project(path)

    def _review_file(self, path: str) -> _FileResult:
        try:
            return self._compare_file(self._renamed.get(path, path), path)
        except UsageError:
            raise
        except Exception as error:  # a crash costs only this file
            return self._crashed(path, error)

    def _crashed(self, path: str, error: Exception | None = None) -> _FileResult:
        finding = crash("reviewing this file", error or ChildProcessError("its process died"))
        return _FileResult.empty()._replace(gained=[about_file(finding, path, self._head)])

    def _compare_file(self, before: str, path: str) -> _FileResult:
        result = _FileResult.empty()
        new = read_version(self.new, path)
        # These change the findings of a config whose values stay.
        rejudge = self._resettled(path) or not self._recommented.isdisjoint(new.depends)
        if not rejudge and not any(map(self._differs, new.depends)):
            return result
        if not (rejudge or new.recipes or new.problem or self._differs(path)) and self._only_edits_code(new):
            return result  # following a launcher that trains nothing is slow, and once is enough
        old = read_version(self.old, before)
        if (old.problem or new.problem or path in self._recommented) and self._head.is_file(path):
            gained, lost = gained_and_lost(_file_findings(self.old, before), _file_findings(self.new, path))
            result = result._replace(gained=gained, lost=lost)
        self._note_added(result, old, new, path)
        self._note_changed(result, old, new, always=rejudge or before != path)
        _note_removed(result, old, new, before)
        return _partly_read(result, old, new) if old.recipes or new.recipes or result.gained else result

    def _note_added(self, result: _FileResult, old: Snapshot, new: Snapshot, path: str) -> None:
        for name, recipe in new.recipes.items():
            if name in old.recipes:
                continue
            config, effect = ConfigId(path, name), impact.of_added(_judged(recipe, self.new))
            if old.problem:  # it may have been there, in a file that could not be read
                result.entries.append(TouchedConfig("changed", config, effect))
            else:
                result.entries.append(TouchedConfig("added", config, effect))
                result.added.append(identify(recipe))

    def _note_changed(self, result: _FileResult, old: Snapshot, new: Snapshot, always: bool) -> None:
        """With `always`, configs whose values are alike are compared too."""
        for name, recipe in new.recipes.items():
            if name in old.recipes and (always or not alike(old.recipes[name], recipe)):
                entry = self._compare(old.recipes[name], recipe)
                effect = entry.impact
                if (
                    entry.was
                    or effect.settings
                    or effect.causes
                    or effect.gained
                    or effect.lost
                    or effect.hidden
                ):
                    result.entries.append(entry)

    def _review_move(self, move: tuple[ConfigId, ConfigId]) -> TouchedConfig:
        new, old = move
        return self._compare(self.old.load(*old)[0], self.new.load(*new)[0])

    def _compare(self, old: Recipe, new: Recipe) -> TouchedConfig:
        thresholds = self.new.project(new.path).review
        effect = impact.of_change(_judged(old, self.old), _judged(new, self.new), thresholds)
        config, was = ConfigId(new.path, new.name), ConfigId(old.path, old.name)
        return (
            TouchedConfig("changed", config, effect)
            if config == was
            else TouchedConfig("renamed", config, effect, was)
        )


def _partly_read(result: _FileResult, old: Snapshot, new: Snapshot) -> _FileResult:
    """Where only one side can see into a submodule, a finding may go without being fixed."""
    result = result._replace(lacking=old.lacking | new.lacking)
    if bool(old.lacking) == bool(new.lacking):
        return result
    entries = [
        entry._replace(impact=entry.impact._replace(lost=(), hidden=entry.impact.hidden + entry.impact.lost))
        for entry in result.entries
    ]
    return result._replace(entries=entries, lost=[])


def _note_removed(result: _FileResult, old: Snapshot, new: Snapshot, path: str) -> None:
    for name, recipe in old.recipes.items():
        if name not in new.recipes and not new.problem:
            result.entries.append(TouchedConfig("removed", ConfigId(path, name), impact.of_removed(recipe)))
            result.removed.append(identify(recipe))


def _comments(text: str) -> list[str]:
    return [line for line in text.split("\n") if "parlint:" in line]


def _judged(recipe: Recipe, loader: Loader) -> Judged:
    return Judged(recipe, Side(recipe, loader).findings())


def _file_findings(loader: Loader, path: str) -> list[Diagnostic]:
    """The findings that `check` has about a file and not about a config in it."""
    if not loader.tree.is_file(path):
        return []
    report = check_file(Target(loader, path), Selection())
    return [item for item in report.diagnostics if report.skipped or item.rule == rule_names.INVALID_COMMENT]


def _urgency(entry: TouchedConfig) -> tuple[object, ...]:
    effect = entry.impact
    return (
        not entry.notable,
        not effect.breaks,
        not effect.stops_fitting,
        not any(map(_serious, effect.gained)),
        not (effect.mends or effect.starts_fitting),
        -abs(effect.peak_delta or 0),
        -abs((effect.throughput or 1) - 1),
        entry.config.path,
        entry.config.name or "",
    )


def _worst_first(diagnostics: list[Diagnostic]) -> list[Diagnostic]:
    return sorted(merge(diagnostics), key=lambda item: item.severity.rank)
