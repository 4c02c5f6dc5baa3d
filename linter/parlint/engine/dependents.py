"""The files that build on some others. A commit hook is given only the files that changed, and the one
that breaks is usually another."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from parlint.engine.batch import check_files
from parlint.engine.commit import Commit
from parlint.engine.reach import Reach
from parlint.engine.results import FileReport
from parlint.engine.selection import Selection
from parlint.load.targets import Target, expand


def check_dependents(
    paths: Sequence[str],
    folder: Target,
    selection: Selection,
    progress: Callable[[int, int], None],
    commit: Commit,
) -> dict[Target, FileReport]:
    """The reports of the other files under `folder` whose configs read one of `paths`."""
    loader, given = folder.loader, set(paths)
    files = [file for file in expand(folder) if not commit.leaves_out(file.path)]
    reach = Reach([file.path for file in files], loader)
    near = reach.of(paths, None)
    if commit.before:  # only the old text has the names and the pins that are gone
        near |= reach.of(paths, commit.before)
    candidates = [
        file
        for file in files
        if file.path not in given and (file.path in near or loader.project(file.path).path in given)
    ]
    return {
        file: report
        for file, report in zip(candidates, check_files(candidates, selection, progress), strict=True)
        if (report.configs or report.diagnostics) and not given.isdisjoint(report.depends)
    }
