"""The text of `diff`."""

from __future__ import annotations

from parlint.core.findings import Severity
from parlint.core.values import Data, Value, literal
from parlint.core.wording import GIB, count, gib
from parlint.diff import reasons
from parlint.diff.compare import Change
from parlint.diff.explain import Explained
from parlint.estimate.memory import Estimate, Stage, Verdict
from parlint.estimate.speed import Speed, Traffic
from parlint.recipe import keys
from parlint.report import estimates
from parlint.report.resuming import obstacle_text
from parlint.report.speed import throughput_text
from parlint.report.text.findings import headline
from parlint.report.text.measured import print_measured
from parlint.report.text.screen import Screen, Styled
from parlint.review.impact import VISIBLE_SPEED

_MOST_QUIET = 6
_MOST_STAGES = 4
_MOST_COMPANIONS = 4


def print_diff(screen: Screen, diff: Explained, everything: bool) -> None:
    if diff.is_empty and not any(diff.gained_and_lost):
        screen.line("No setting differs.")
        print_measured(screen, diff)
        return
    _print_start(screen, diff)
    _print_verdict(screen, diff)
    print_measured(screen, diff)
    loud = [change for change in diff.changes if _matters(change)]
    screen.blank()
    _print_changes(screen, diff, loud)
    screen.blank()
    if diff.side_effects:
        _remark(screen, "Side effects", ", ".join(map(str, diff.side_effects)))
    outside = [change for change in diff.changes if change not in loud and _is_outside_training(change)]
    told = {change.new.span for change in loud} - {None}  # one flag may set the budget of both passes
    _print_generation(screen, diff, [change for change in outside if change.new.span not in told])
    _print_quiet(
        screen, diff, [change for change in diff.changes if change not in loud + outside], everything
    )
    if diff.old.memory and diff.new.memory and diff.peak_delta:
        screen.blank()
        _print_stages(screen, diff, diff.old.memory, diff.new.memory)
    screen.blank()
    _print_outlook(screen, diff)
    screen.blank()
    _print_findings(screen, diff)


def _print_outlook(screen: Screen, diff: Explained) -> None:
    if diff.old.speed and diff.new.speed and diff.old.speed != diff.new.speed:
        _print_speed(screen, diff.old.speed, diff.new.speed)
    if best := diff.way_back:
        _remark(screen, "Cheapest way to fit", f"{best.describe()} ({gib(best.peak_bytes)})")
    for obstacle in diff.resume_obstacles:
        _remark(screen, "If it resumes", obstacle_text(obstacle))
    estimates.print_margin_advice(screen, diff.new)
    estimates.print_assumed(screen, [diff.old, diff.new])


def _print_findings(screen: Screen, diff: Explained) -> None:
    gained, lost = diff.gained_and_lost
    fixed = [item for item in lost if item not in diff.hidden]
    groups = ("gained", "red", gained), ("lost", "green", fixed), ("hidden", "yellow", diff.hidden)
    for word, style, items in groups:
        for item in items:
            screen.wrap(["  ", (f"{word:<7}", style), *headline(item)], item.message, indent=9)
    if diff.hidden:
        screen.wrap(["  "], "What is hidden is no longer reported, but is not known to be fixed.", indent=2)


def _remark(screen: Screen, title: str, text: str) -> None:
    screen.wrap(["  ", (f"{title}: ", "bold")], f"{text}.", indent=4)


def _matters(change: Change) -> bool:
    return bool(change.peak_delta or change.why) or abs((change.throughput or 1) - 1) >= VISIBLE_SPEED


def _print_start(screen: Screen, diff: Explained) -> None:
    before, after = ([x for x in side if x.severity is Severity.ERROR] for side in diff.findings)
    if after:
        verb = "still would not start" if before else "would no longer start"
        screen.wrap([], f"It {verb}: {after[0].message}.", "bold red")
    elif before:
        screen.wrap([], f"It no longer fails with: {before[0].message}.", "bold green")


def _print_verdict(screen: Screen, diff: Explained) -> None:
    old, new, verdict = diff.old.memory, diff.new.memory, diff.new.verdict
    if old is None or new is None:
        if summary := reasons.in_ratios(diff.old.view, diff.new.view):
            screen.wrap([], f"{summary[0].upper()}{summary[1:]}.", "bold")
        screen.wrap([], estimates.no_estimate(diff.new if new is None else diff.old))
        return
    if delta := new.peak_bytes - old.peak_bytes:
        text = f"Peak {old.peak_bytes / GIB:,.1f} -> {gib(new.peak_bytes)} ({estimates.signed_gib(delta)})"
    else:
        text = f"Peak stays at {gib(new.peak_bytes)}"
    if len(new.stages) > 1:
        text += f" on stage {new.peak_stage} of {len(new.stages)}"
    text += estimates.phase_words(new)
    ending = estimates.verdict_or_hint(diff.new, diff.old.verdict)
    screen.wrap([], f"{text}. {ending}", estimates.VERDICT_STYLES[verdict.word] if verdict else "bold")
    estimates.print_beside_verdict(screen, diff.new)


def _side_text(key: str, value: Value, assumed: dict[str, Data]) -> str:
    return f"{literal(assumed[key])} (assumed)" if key in assumed else estimates.value_text(value)


def _move(diff: Explained, key: str, old: Value, new: Value) -> str:
    return f"{_side_text(key, old, diff.old.assumed)} -> {_side_text(key, new, diff.new.assumed)}"


def _name(diff: Explained, key: str) -> str:
    return key if key in keys.CONTEXT else diff.new.recipe.spell(key)


def _where(diff: Explained, change: Change) -> str:
    old, new = (side.loader.tree.revision for side in diff.sides)
    if change.old.span and not (change.new.span or change.new.via):
        return f"was {estimates.source_text(change.old, old)}"
    source = estimates.source_text(change.new, new)
    return source if change.new.span or len(source) <= estimates.LONGEST_SOURCE else change.new.origin.value


def _print_changes(screen: Screen, diff: Explained, changes: list[Change]) -> None:
    if not changes:
        return
    measured = diff.peak_delta is not None
    if measured:
        screen.line((f"  {'peak GiB':>8}  {'speed':>6}  change", "dim"))
    for change in changes:
        lead: list[Styled] = ["  "]
        if measured:
            delta, speed = change.peak_delta or 0, change.throughput or 1
            memory = f"{estimates.signed_gib(delta) if delta else '':>8}"
            pace = estimates.percent(speed) if abs(speed - 1) >= VISIBLE_SPEED else ""
            lead += [(memory, "bold red" if delta > 0 else "bold green"), f"  {pace:>6}  "]
        indent = 22 if measured and screen.width >= 60 else 4
        move = _move(diff, change.setting, change.old, change.new)
        screen.wrap(
            [*lead, (_name(diff, change.setting), "bold"), " "],
            f"{move}  ({_where(diff, change)})".replace("  ()", ""),
            indent=indent,
        )
        for text in _details(diff, change, alone=len(changes) == 1):
            screen.wrap([" " * indent], text, indent=indent)


def _details(diff: Explained, change: Change, alone: bool) -> list[str]:
    details = []
    leader = _name(diff, change.setting)
    others = {_name(diff, key): key for key in change.keys if keys.is_setting(key)}
    others.pop(leader, None)
    if others and change.setting != keys.MODEL_ID:
        section = leader.rpartition(".")[0] or leader
        told = [
            f"{name.removeprefix(f'{section}.')} {estimates.value_text(diff.new.recipe.value(key))}"
            for name, key in others.items()
        ]
        if len(told) > _MOST_COMPANIONS:
            told = [*told[:_MOST_COMPANIONS], "..."]
        details.append(f"with {', '.join(told)}")
    details.append(change.why)
    if not alone and (undone := diff.undo(change)):
        word = f", {estimates.SHORT_VERDICTS[undone.verdict.word]}" if undone.verdict else ""
        details.append(f"undo only this: {gib(undone.peak_bytes or 0)}{word}")
    return [text for text in details if text]


def _is_outside_training(change: Change) -> bool:
    return change.setting.startswith((keys.GENERATION, "log_probs."))


def _print_generation(screen: Screen, diff: Explained, changes: list[Change]) -> None:
    if changes:
        screen.line("  ", ("Changed outside the training step:", "bold"))
    for change in changes:
        name = change.new.spelling or change.old.spelling or _name(diff, change.setting)
        sides = (change.old, change.new)
        before, after = ("not set" if one.data is None else estimates.value_text(one) for one in sides)
        screen.wrap(["    "], f"{name} {before} -> {after}")


def _print_quiet(screen: Screen, diff: Explained, changes: list[Change], everything: bool) -> None:
    if not changes:
        return
    known = [change for change in changes if change.old.known and change.new.known]
    ordered = sorted(
        known if len(changes) > _MOST_QUIET else changes, key=lambda c: c.setting not in keys.MAIN
    )
    listed = changes if everything else ordered[:_MOST_QUIET]
    moves = [f"{_name(diff, c.setting)} {_move(diff, c.setting, c.old, c.new)}" for c in listed]
    if len(changes) > len(listed):
        moves.append(f"{count(len(changes) - len(listed), 'other')} (--all lists them)")
    title = "No estimated effect" if diff.peak_delta is not None else "Also changed"
    if everything:
        screen.line("  ", (f"{title}:", "bold"))
        for move in moves:
            screen.wrap(["    "], move)
    else:
        _remark(screen, title, "; ".join(moves))


def _print_stages(screen: Screen, diff: Explained, old: Estimate, new: Estimate) -> None:
    bars = estimates.Bars([diff.old, diff.new], screen.width - 26)
    if len(old.stages) == len(new.stages):
        last = len(new.stages) - 1
        numbers = range(last + 1) if last < _MOST_STAGES else {0, old.peak_stage, new.peak_stage, last}
        rows = [(f"stage {n}" if last else "", n, n) for n in sorted(numbers)]
    else:
        rows = [("first", 0, 0), ("last", -1, -1)]
        if old.peak_stage not in (0, len(old.stages) - 1) or new.peak_stage not in (0, len(new.stages) - 1):
            rows.insert(1, ("fullest", old.peak_stage, new.peak_stage))

    def print_bar(label: str, stage: Stage, verdict: Verdict | None) -> None:
        screen.line(f"  {label} {stage.peak_bytes / GIB:6.1f} ", *bars.draw(stage, verdict))

    width = max(len(name) for name, _, _ in rows)
    gap = "  " if width else ""
    for name, before, after in rows:
        print_bar(f"{name:<{width}}{gap}old", old.stages[before], diff.old.verdict)
        print_bar(f"{'':<{width}}{gap}new", new.stages[after], diff.new.verdict)
    bars.print_legend(screen, diff.new.verdict)


def _traffic_move(old: Traffic | None, new: Traffic | None) -> str:
    """`2 GiB -> 4 GiB over NVLink`. What stays the same is said once."""
    before, after = (f"{estimates.byte_size(x.bytes)} over {x.link}" if x else "none" for x in (old, new))
    if before == after:
        return after
    if old and new and old.link == new.link:
        before = estimates.byte_size(old.bytes)
    return f"{before} -> {after}"


def _print_speed(screen: Screen, old: Speed, new: Speed) -> None:
    step = estimates.percent(new.step_seconds / old.step_seconds)
    throughput = estimates.percent(new.tokens_per_gpu_second / old.tokens_per_gpu_second)
    hardware = f" for an {new.gpu}" if new.gpu_assumed else ""
    _remark(screen, "Speed", f"throughput per GPU {throughput}, step time {step} (estimated{hardware})")
    screen.wrap(["    "], f"That makes {throughput_text(new)}.")
    before, after = ({item.axis: item for item in side.traffic} for side in (old, new))
    rows = [
        [f"{axis} traffic", _traffic_move(before.get(axis), after.get(axis))] for axis in {**before, **after}
    ]
    for name, pair in (
        ("pipeline bubble", (old.bubble, new.bubble)),
        ("recompute", (old.recompute, new.recompute)),
    ):
        if any(pair):
            rows.append([name, " -> ".join(dict.fromkeys(f"{share:.0%}" for share in pair))])
    screen.table(rows, indent=4)
