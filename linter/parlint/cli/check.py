"""Report what Megatron would refuse, and what wastes memory or time.

examples:
  parlint check                                     everything here that git does not ignore
  parlint check run.yaml --gpus 64 --gpu h100
  parlint check overrides.yaml --recipe qwen3_8b_pretrain_config
  parlint check --write-baseline                    accept today's findings, and fail only on new ones
"""

from __future__ import annotations

import argparse

from parlint.cli import common
from parlint.core.paths import shown
from parlint.core.submodules import lacking_text
from parlint.core.wording import count
from parlint.engine import baseline
from parlint.engine.diagnostics import Diagnostic
from parlint.engine.results import FileReport, Summary
from parlint.engine.session import Session
from parlint.load.targets import Target
from parlint.report.json.check import check_json, print_json
from parlint.report.text.findings import print_brief, print_finding, print_summary
from parlint.report.text.hook import forgotten_line, print_passed
from parlint.report.text.screen import Screen, progress_bar

_FEW = 3  # with more files, `check` does not wait for a search for ways to fit


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("targets", metavar="TARGET", nargs="*", help=f"{common.TARGET_HELP}; default: .")
    common.add_format(parser, "concise", "sarif", "github", "gitlab")
    parser.add_argument(
        "--dependents",
        action="store_true",
        help="also check the repository's files that build on the targets",
    )
    parser.add_argument(
        "--force-exclude", action="store_true", help="apply the settings' `exclude` to named files too"
    )
    parser.add_argument(
        "--hook",
        action="store_true",
        help="as a commit hook: deleted files count, untracked ones do not, and a pass is brief",
    )
    parser.add_argument(
        "--strict", action="store_true", help="fail too if a config is only partly checked, or is skipped"
    )
    parser.add_argument(
        "--coverage", action="store_true", help="name all that is partly checked or skipped, with the reasons"
    )
    common.add_selection(parser)
    group = parser.add_argument_group("fixes and old findings")
    group.add_argument("--fix", action="store_true", help="apply the fixes that keep the experiment the same")
    group.add_argument("--unsafe-fixes", action="store_true", help="let --fix change a size or a batch too")
    group.add_argument("--diff", action="store_true", help="print what --fix would do, and write nothing")
    group.add_argument("--baseline", metavar="FILE", help=f"default: {baseline.DEFAULT_NAME}, if it exists")
    group.add_argument("--write-baseline", action="store_true", help="record these findings in the baseline")
    group.add_argument("--no-baseline", action="store_true", help="report the baseline's findings too")
    common.add_context(parser)


def run(arguments: argparse.Namespace) -> int:
    session = _check(arguments)
    extras = []
    if arguments.fix or arguments.diff:
        from parlint.cli import fixing

        selection = common.selection_from(arguments)
        fixes = fixing.find_fixes(session.targets, session.reports, selection, arguments.unsafe_fixes)
        if arguments.diff:
            return fixing.preview(fixes, arguments.format)
        if fixes:
            extras += fixing.apply(fixes)
            session = _check(arguments)
    extras += _widen(session, arguments)

    baseline_file = shown(session.baseline_path)
    if arguments.write_baseline:
        extras.append(f"Wrote {count(session.write_baseline(), 'finding')} to {baseline_file}.")
    diagnostics, hidden = session.outcome(use_baseline=not arguments.no_baseline)
    summary = session.summary(full=arguments.coverage or arguments.strict)
    status = common.exit_status(diagnostics, arguments.fail_on or session.project.fail_on)
    if arguments.hook and arguments.format == "text" and not status and not summary.full:
        with Screen() as screen:
            print_passed(screen, diagnostics, summary)
            for extra in extras:
                screen.line(extra)
        return 0
    if hidden and not arguments.write_baseline:
        extras.append(f"{baseline_file} hides {count(hidden, 'finding')}; --no-baseline shows them.")
    if not arguments.fix:
        extras += _fixable(diagnostics)
    falls_short = arguments.strict and not summary.all_checked
    if falls_short:
        extras.append("--strict fails on what is partly checked or skipped.")
    _print(arguments.format, diagnostics, summary, hidden, extras)
    return 1 if falls_short else status


def _check(arguments: argparse.Namespace) -> Session:
    session = Session(
        common.setup_from(arguments),
        arguments.targets or ([] if arguments.hook else ["."]),
        common.selection_from(arguments),
        force_exclude=arguments.force_exclude,
        baseline_file=arguments.baseline,
    )
    with progress_bar("Checking") as progress:
        session.check(progress, _advise if len(session.targets) <= _FEW else None)
    if lacking := session.lacking():
        common.complain(f"not everything could be read: {lacking_text(lacking, shown)}")
    return session


def _widen(session: Session, arguments: argparse.Namespace) -> list[str]:
    """Add the files that build on the targets. Returns what a hook has to say of files outside the commit."""
    commit = session.pending_commit() if arguments.hook else None
    if arguments.dependents:
        with progress_bar("Checking") as progress:
            session.add_dependents(progress, commit)
    read = (path for report in session.reports for path in report.depends)
    return forgotten_line(commit.forgotten(read)) if commit else []


def _advise(target: Target, report: FileReport) -> FileReport:
    if not any(item.rule == "out-of-memory" for item in report.diagnostics):
        return report

    from parlint.fit.advice import with_ways_out

    advised = with_ways_out(report.diagnostics, lambda config: target._replace(name=config.name))
    return report._replace(diagnostics=advised)


def _fixable(diagnostics: list[Diagnostic]) -> list[str]:
    fixes = [item.safe for item in diagnostics if item.edits and not item.revision]
    offers = []
    if safe := fixes.count(True):
        offers.append(f"{safe} with --fix")
    if unsafe := fixes.count(False):
        offers.append(f"{unsafe} with --fix --unsafe-fixes")
    return [f"Fixable: {', '.join(offers)}; --diff previews."] if fixes else []


def _print(
    form: str, diagnostics: list[Diagnostic], summary: Summary, hidden: int, extras: list[str]
) -> None:
    if form == "json":
        print_json(check_json(diagnostics, summary, hidden))
    elif form in ("text", "concise"):
        with Screen() as screen:
            for item in diagnostics:
                (print_finding if form == "text" else print_brief)(screen, item)
            print_summary(screen, diagnostics, summary, extras)
    else:
        from parlint.report.ci import print_for_ci

        print_for_ci(form, diagnostics, summary)
