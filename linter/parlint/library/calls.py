"""The calls. Each runs what its command runs, and keeps what that would print."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from parlint.core.errors import UsageError
from parlint.diff.targets import compare_targets
from parlint.engine.diagnostics import fails
from parlint.engine.selection import Selection
from parlint.engine.session import Session
from parlint.estimate.profile import Profile
from parlint.fit.budget import parse_tokens
from parlint.library.fitting import budget, read_subject
from parlint.library.inputs import Context, Source, reading
from parlint.library.results import (
    Answer,
    Candidate,
    Change,
    Config,
    Coverage,
    Diff,
    Estimate,
    Finding,
    Json,
    Report,
    build,
    estimate_of,
)
from parlint.load.configs import load_config
from parlint.load.targets import Targets
from parlint.recipe import keys
from parlint.report.json.check import check_json
from parlint.report.json.diff import diff_json
from parlint.report.json.fit import budget_json, fit_json
from parlint.report.json.show import config_json

if TYPE_CHECKING:
    from typing_extensions import Unpack


def load(source: Source, **context: Unpack[Context]) -> Config:
    """What one config resolves to, as `parlint show` has it."""
    return build(Config, _shown(source, context))


def estimate(source: Source, **context: Unpack[Context]) -> Estimate:
    """The memory and speed of one config. Without the means for an estimate, it raises `UsageError`."""
    shown = _shown(source, context)
    if (found := estimate_of(shown)) is None:
        raise UsageError(shown["no_estimate"])
    return found


def _shown(source: Source, context: Context) -> Json:
    with reading([source], context) as ((text,), setup):
        return config_json(Profile(load_config(Targets(setup).parse(text))))


def check(
    *sources: Source,
    select: Iterable[str] | None = None,
    ignore: Iterable[str] = (),
    strict: bool = False,
    **context: Unpack[Context],
) -> Report:
    """The findings of files, folders or mappings, under the project's settings and baseline."""
    selection = Selection(None if select is None else _names(select), _names(ignore))
    with reading(sources or ["."], context) as (texts, setup):
        session = Session(setup, texts, selection)
        session.check(lambda done, total: None)
        diagnostics, hidden = session.outcome(use_baseline=True)
        summary = session.summary()
    row = check_json(diagnostics, summary, hidden)
    return build(
        Report,
        row,
        passed=not fails(diagnostics, session.project.fail_on) and (summary.all_checked or not strict),
        all_checked=summary.all_checked,
        findings=[build(Finding, one) for one in row["findings"]],
        coverage=[build(Coverage, one) for one in row["coverage"]],
    )


def _names(names: Iterable[str]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names)


def diff(old: Source, new: Source | None = None, **context: Unpack[Context]) -> Diff:
    """What changed between two configs. With one, what `set` would change."""
    if new is None and not context.get("set"):
        raise UsageError("diff needs a second config, or set= to ask what a change would do")
    with reading([old] if new is None else [old, new], context) as (texts, setup):
        plain = setup._replace(options=setup.options._replace(overrides=()))
        found = compare_targets(texts[0], texts[-1], plain if new is None else setup, setup, _refuse)
        row = diff_json(found.diffs, found.unpaired)
    return build(
        Diff,
        row,
        old=estimate_of(row["old"]),
        new=estimate_of(row["new"]),
        changes=[build(Change, one) for one in row["changes"]],
        findings_gained=[build(Finding, one) for one in row["findings_gained"]],
        findings_lost=[build(Finding, one) for one in row["findings_lost"]],
        findings_hidden=[build(Finding, one) for one in row["findings_hidden"]],
    )


def _refuse(problem: str) -> None:
    raise UsageError(problem)


def fit(
    source: Source | None = None,
    *,
    faster: bool = False,
    tokens: float | str | None = None,
    **context: Unpack[Context],
) -> Answer:
    """The cheapest changes that make a config fit. With no config, a layout for `model`."""
    with reading([] if source is None else [source], context) as (texts, setup):
        text = texts[0] if texts else None
        if tokens is None:
            row = fit_json(read_subject(text, setup).answer(faster=faster))
        else:
            total, card = _tokens(tokens), setup.options.flags.values.get(keys.GPU)
            row = budget_json(*budget(text, setup, [str(card.data) if card else None]), total)
    candidates = row["candidates" if tokens is None else "table"]
    return build(Answer, row, candidates=[build(Candidate, one) for one in candidates])


def _tokens(tokens: float | str) -> int:
    try:
        return parse_tokens(tokens if isinstance(tokens, str) else f"{tokens:.0f}")
    except ValueError as error:
        raise UsageError(f"tokens: {error}") from None
