"""The sentence that opens a review."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

from parlint.core.findings import Severity
from parlint.core.wording import GIB, count, gib, series
from parlint.engine.diagnostics import ConfigId
from parlint.report import estimates
from parlint.report.findings import tally
from parlint.report.markup import code
from parlint.review.branch import Entry, Review
from parlint.review.impact import Impact

_VISIBLE_SPEED = 0.01


def verdict(review: Review, names: Mapping[ConfigId, str]) -> str:
    if not review.notable:
        return _nothing_much(review)
    rows = [entry for entry in review.entries if entry.notable]

    def those(test: Callable[[Impact], object]) -> list[Entry]:
        return [entry for entry in rows if test(entry.impact)]

    named: list[list[Entry]] = [[]]

    def subject(entries: list[Entry]) -> str:
        named.append(entries)
        if entries == named[-2]:
            return "it" if len(entries) == 1 else "them"
        return names[entries[0].config] if len(entries) == 1 else count(len(entries), "config")

    clauses = []
    if broken := those(lambda effect: effect.breaks and effect.old):
        clauses.append(f"stops {subject(broken)} from starting")
    if swollen := those(lambda effect: effect.stops_fitting):
        clauses.append(f"makes {subject(swollen)} too big for {_card(swollen)}{_peaks(swollen)}")
    if mended := those(lambda effect: effect.mends):
        clauses.append(f"fixes what kept {subject(mended)} from starting")
    if shrunk := those(lambda effect: effect.starts_fitting):
        clauses.append(f"makes {subject(shrunk)} fit {_card(shrunk)}{_peaks(shrunk)}")
    moved = those(lambda effect: effect.causes)
    if any(entry not in broken + swollen + mended + shrunk for entry in moved):
        clauses += _movement(moved, subject(moved))
    if added := [entry for entry in rows if entry.status == "added"]:
        clauses.append(f"adds {subject(added)}")
    gained, lost = (
        [x for x in side if x.severity is not Severity.NOTE] for side in (review.gained, review.lost)
    )
    if gained and not (broken or swollen):
        clauses.append(f"brings {tally(gained)}")
    if lost and not mended and not shrunk:
        clauses.append(f"fixes {tally(lost)}")
    return f"This branch {series(clauses or [f'changes {subject(rows)}'], 'and')}."


def _nothing_much(review: Review) -> str:
    if review.base == review.head:
        return f"HEAD has no commits that {code(review.revision)} lacks."
    if not review.entries:
        return "This branch changes no training config."
    unknown = sum(bool(x.impact.new and x.impact.new.peak_bytes is None) for x in review.entries)
    touched = f"This branch touches {count(len(review.entries), 'config')}"
    if unknown == len(review.entries):
        return f"{touched}, with no new errors or warnings; there is no memory estimate."
    caveat = f" ({unknown:,} not estimated)" * bool(unknown)
    return f"{touched}, with no notable effect on memory or speed{caveat}."


def _card(entries: list[Entry]) -> str:
    verdicts = (entry.impact.new and entry.impact.new.verdict for entry in entries)
    cards = {estimates.card(item).partition(" (")[0] for item in verdicts if item}
    return cards.pop() if len(cards) == 1 else "their GPUs"


def _peaks(entries: list[Entry]) -> str:
    old, new = entries[0].impact[:2]
    if len(entries) > 1 or not (old and new and old.peak_bytes and new.peak_bytes):
        return ""
    return f" ({old.peak_bytes / GIB:,.1f} → {gib(new.peak_bytes)})"


def _movement(entries: list[Entry], subject: str) -> list[str]:
    """Memory leads if it moves at all visibly."""
    deltas = [delta for entry in entries if abs(delta := entry.impact.peak_delta or 0) >= GIB / 20]
    speeds = [x for entry in entries if abs((x := entry.impact.throughput or 1) - 1) >= _VISIBLE_SPEED]
    parts = []
    if deltas:
        parts.append((_verb(deltas), "peak memory", _amount([abs(x) / GIB for x in deltas], "{:,.1f} GiB")))
    if speeds:
        changes = [x - 1 for x in speeds]
        parts.append((_verb(changes), "estimated speed", _amount([abs(x) for x in changes], "{:.0%}")))
    if not parts:
        return [f"changes what each GPU holds in {subject}"]
    (verb, what, amount), *more = parts
    return [f"{verb} the {what} of {subject} {amount}", *(" ".join(part) for part in more)]


def _verb(changes: Sequence[float]) -> str:
    return "raises" if min(changes) > 0 else "lowers" if max(changes) < 0 else "moves"


def _amount(sizes: list[float], form: str) -> str:
    least, most = form.format(min(sizes)), form.format(max(sizes))
    return f"by {most}" if least == most else f"by up to {most}"
