"""One run of `check`, without its printing: the targets, the files that build on them, and the baseline."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from parlint.core.submodules import Submodule
from parlint.core.tree import inside
from parlint.engine import baseline
from parlint.engine.batch import check_files
from parlint.engine.diagnostics import Diagnostic, merge
from parlint.engine.results import Coverage, Covered, FileReport, Status, Summary, diagnostics_of
from parlint.engine.selection import Selection
from parlint.load.loader import Setup
from parlint.load.targets import Target, Targets

if TYPE_CHECKING:
    from parlint.engine.commit import Commit

_HOLDS_NOTHING = "it holds no training config that parlint knows"


class Outcome(NamedTuple):
    diagnostics: list[Diagnostic]
    """Those that the baseline does not hide, with repeats merged."""
    hidden: int


class Session:
    """It reads each file once, so after a file changes, start another."""

    def __init__(
        self,
        setup: Setup,
        texts: Sequence[str],
        selection: Selection,
        *,
        force_exclude: bool = False,
        baseline_file: str | None = None,
    ) -> None:
        reader = Targets(setup)
        given = reader.files(texts, any_run=True)
        self._disk = reader.disk
        self._selection = selection
        self._paths = [target.path for target in given if target.path and target.loader is self._disk]
        self._folder = _common_folder(self._paths) if self._paths else os.getcwd()
        self.project = self._disk.project_of(self._folder)
        self._named_baseline = os.path.abspath(baseline_file) if baseline_file else self.project.baseline
        self.targets = [target for target in given if not (force_exclude and _is_excluded(target))]
        # A commit hook names whatever changed, and passes `force_exclude`.
        alone = len(texts) == 1 and given == [reader.parse(texts[0])] and not force_exclude
        self._named_alone = given[0] if alone else None
        self.reports: list[FileReport] = []
        """One for each target, once they are checked."""

    def check(
        self,
        progress: Callable[[int, int], None],
        refine: Callable[[Target, FileReport], FileReport] | None = None,
    ) -> None:
        self.reports = check_files(self.targets, self._selection, progress, refine)

    def pending_commit(self) -> Commit:
        """What git says of the commit that is being made. Outside a repository, nothing."""
        from parlint.engine.commit import Commit, pending_commit

        top = self._disk.tree.top(self._folder)
        return pending_commit(top) if top else Commit()

    def add_dependents(self, progress: Callable[[int, int], None], commit: Commit | None = None) -> None:
        """Check the repository's files that build on the targets, excluded ones too, and add them.

        With a commit, those that build on what it removes count too, and those that it leaves out do not.
        """
        paths = [*self._paths, *(commit.removed if commit else ())]
        if not paths:
            return

        from parlint.engine.commit import Commit
        from parlint.engine.dependents import check_dependents

        repository = Target(self._disk, self._disk.tree.top(self._folder) or os.getcwd())
        found = check_dependents(paths, repository, self._selection, progress, commit or Commit())
        self.targets += found.keys()
        self.reports += found.values()

    def lacking(self) -> set[Submodule]:
        """The commits of submodules that a target at a revision reads from, and that are not at hand."""
        pairs = zip(self.targets, self.reports, strict=True)
        return {one for target, report in pairs for one in target.loader.tree.lacks(report.depends)}

    def summary(self, *, full: bool = False) -> Summary:
        """How much of each config was checked, and which files were skipped."""
        entries = []
        for target, report in zip(self.targets, self.reports, strict=True):
            found = report.configs
            if not found and (report.skipped or target is self._named_alone):
                found = [Coverage(target.name, Status.SKIPPED, [report.skipped or _HOLDS_NOTHING])]
            revision = target.loader.tree.revision
            entries += [Covered(target.path, revision, one, report.other_job) for one in found]
        return Summary(entries, full)

    @property
    def baseline_path(self) -> str:
        if self._named_baseline:
            return self._named_baseline
        folder = os.path.dirname(self.project.path) or os.getcwd()
        outside = [target.path for target in self.targets if target.path and not inside(target.path, folder)]
        return baseline.default_baseline(_common_folder(outside) if outside else folder)

    def write_baseline(self) -> int:
        """Record the findings. Returns how many the baseline then holds."""
        found = diagnostics_of(self.reports)
        return baseline.write_baseline(self.baseline_path, found, self.targets, self._selection)

    def outcome(self, use_baseline: bool) -> Outcome:
        found = fresh = diagnostics_of(self.reports)
        path = self.baseline_path
        if use_baseline and (self._named_baseline or os.path.exists(path)):
            fresh = baseline.new_findings(found, baseline.read_baseline(path), path)
        return Outcome(merge(fresh), len(found) - len(fresh))


def _common_folder(paths: Sequence[str]) -> str:
    return os.path.commonpath([os.path.dirname(path) for path in paths])


def _is_excluded(target: Target) -> bool:
    return target.loader.project(target.path).excludes(target.path)
