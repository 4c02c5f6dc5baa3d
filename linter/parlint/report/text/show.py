"""The text of `show`."""

from __future__ import annotations

from itertools import groupby

from parlint.core.paths import qualified, shown
from parlint.core.values import Origin, Unknown, Value, literal
from parlint.core.wording import GIB, first_few, gib, parameters
from parlint.estimate.memory import Estimate, Stage, allowance_parts, model_params
from parlint.estimate.profile import Profile
from parlint.estimate.speed import Speed
from parlint.recipe import keys, sizes
from parlint.recipe.view import View
from parlint.report import estimates
from parlint.report.json.show import listed_settings
from parlint.report.speed import between, throughput_text
from parlint.report.text.screen import Screen, Styled


def config_lines(profile: Profile, revision: str, everything: bool) -> list[list[tuple[str, str]]]:
    screen = Screen()
    recipe = profile.recipe
    screen.line((qualified(shown(recipe.path, revision), recipe.name), "bold underline"))
    _print_verdict(screen, profile)
    _print_origins(screen, profile)
    _print_layout(screen, profile)
    _print_settings(screen, profile, revision, everything)
    if profile.memory:
        _print_stages(screen, profile, profile.memory)
        _print_phases(screen, profile.memory)
        _print_terms(screen, profile, profile.memory)
    if profile.speed:
        _print_speed(screen, profile.speed)
    screen.blank()
    estimates.print_assumed(screen, [profile] if profile.memory else [])
    return screen.lines


def _heading(screen: Screen, text: str) -> None:
    screen.blank()
    screen.wrap([], text, "bold")


def _print_verdict(screen: Screen, profile: Profile) -> None:
    memory, verdict = profile.memory, profile.verdict
    if memory is None:
        screen.wrap([], estimates.no_estimate(profile))
        return
    where = f" on stage {memory.peak_stage} of {len(memory.stages)}" if len(memory.stages) > 1 else ""
    where += estimates.phase_words(memory)
    style = estimates.VERDICT_STYLES[verdict.word] if verdict else "bold"
    screen.wrap([], f"Peak {gib(memory.peak_bytes)}{where}. {estimates.verdict_or_hint(profile)}", style)
    estimates.print_margin_advice(screen, profile)
    estimates.print_beside_verdict(screen, profile)


def _print_origins(screen: Screen, profile: Profile) -> None:
    recipe, release = profile.recipe, profile.recipe.release
    versions = f"Megatron Core {'.'.join(map(str, release.core))}"
    if recipe.dialect.native:
        versions = f"Bridge {'.'.join(map(str, release.bridge))} with {versions}"
    rows = [["read as", f"{recipe.dialect.name}; {versions} ({release.source})"]]
    if recipe.base:
        rows.append(["base", recipe.base])
    model = [str(View(recipe).get(keys.MODEL_ID) or "")]
    if profile.memory:
        total, active = model_params(profile.view)
        model.append(f"{parameters(total)} parameters")
        model.append(f"{parameters(active)} active" if profile.view[keys.EXPERTS] else "")
    if any(model):
        rows.append(["model", ", ".join(filter(None, model))])
    screen.blank()
    screen.table(rows)


def _print_layout(screen: Screen, profile: Profile) -> None:
    certain = View(profile.recipe)
    view = profile.view if profile.memory else certain

    def size(key: str) -> str:
        return f"{keys.LABELS[key]} {view.get(key, '?')}"

    def share(name: str, number: float | None) -> str:
        return f"{name} {'?' if number is None else f'{number:.6g}'}"

    total = f"{view.get(keys.GPUS, '?')} GPUs"
    dp = share("DP", view.attempt(sizes.data_parallel))
    rows = [["attention", f"{total} = {size(keys.TP)} × {size(keys.CP)} × {dp} × {size(keys.PP)}"]]
    if view.get(keys.EXPERTS) or view.get(keys.EP, 1) > 1:
        edp = share("expert DP", view.attempt(sizes.expert_data_parallel))
        rows.append(["experts", f"{total} = {size(keys.ETP)} × {size(keys.EP)} × {edp} × {size(keys.PP)}"])
    steps = share("microbatches", view.attempt(sizes.microbatches))
    rows.append(["batch", f"{size(keys.GBS)} = {size(keys.MBS)} × {dp} × {steps}"])
    if fewest := certain.attempt(sizes.min_gpus):
        rows.append(["GPU counts", f"{fewest:,}, {2 * fewest:,}, {3 * fewest:,}, ... suit the layout"])
    _heading(screen, "Layout")
    screen.table(rows)


def _is_main(key: str, value: Value, profile: Profile) -> bool:
    """Whether a setting is listed without `--all`."""
    if key in keys.MAIN or key in keys.CONTEXT:
        unset = value.data is None or value.data is False
        return key in keys.LABELS or value.origin is Origin.WRITTEN or not unset
    # A recipe function writes dozens of settings, an override file only those that its owner cares about.
    chosen = value.overrides or (not profile.recipe.name and key in profile.view.reads)
    return chosen and value.origin is Origin.WRITTEN


def _setting_text(view: View, key: str, value: Value) -> str:
    """A value, and what the framework makes of it if that differs."""
    text, runs_as = estimates.value_text(value), view.get(key, value.data)
    if key in (keys.GPU_MEMORY, keys.ALLOWANCE):
        return gib(runs_as)
    return text if runs_as == value.data else f"{text} -> {literal(runs_as)}"


def _print_settings(screen: Screen, profile: Profile, revision: str, everything: bool) -> None:
    recipe, view = profile.recipe, View(profile.recipe)
    settings = {key: recipe.value(key) for key in keys.CONTEXT if key in recipe.settings}
    settings.update(listed_settings(recipe))
    rows: list[list[Styled]] = []
    unknown: dict[str, list[str]] = {}
    footnotes: dict[str, str] = {}
    for key, value in settings.items():
        if not (everything or _is_main(key, value, profile)):
            continue
        if isinstance(value.data, Unknown):
            unknown.setdefault(value.data.reason, []).append(keys.LABELS.get(key, recipe.spell(key)))
            continue
        source = estimates.source_text(value, revision)
        if not value.span and len(source) > estimates.LONGEST_SOURCE:
            source = footnotes.setdefault(source, f"[{len(footnotes) + 1}]")
        row: list[Styled] = [recipe.spell(key), (_setting_text(view, key, value), "bold"), (source, "dim")]
        if row not in rows:  # a dialect may have one key for two settings
            rows.append(row)
    _heading(screen, "Settings" if everything else "Settings (--all lists every one)")
    screen.table(rows)
    for source, mark in footnotes.items():
        screen.wrap(["  ", (f"{mark} ", "dim")], source, "dim")
    _print_unknown(screen, unknown, everything)


def _print_unknown(screen: Screen, unknown: dict[str, list[str]], everything: bool) -> None:
    for reason, names in unknown.items():
        listed = names if everything else first_few(names, 8)
        screen.wrap(["  ", ("unknown: ", "yellow")], f"{', '.join(listed)} ({reason})", indent=4)


def _figures(stage: Stage) -> tuple[int, ...]:
    """Neighbouring stages that agree on these share a line."""
    return stage.layers, stage.params, stage.static_bytes, stage.peak_bytes


def _print_stages(screen: Screen, profile: Profile, memory: Estimate) -> None:
    _heading(screen, "Memory of one GPU in each pipeline stage, in GiB")
    bars = estimates.Bars([profile], screen.width - 47)
    screen.line(("  stage  layers  parameters  static    peak", "dim"))
    for _, same in groupby(enumerate(memory.stages), lambda item: _figures(item[1])):
        numbers, (stage, *_) = zip(*same, strict=True)
        name = f"{numbers[0]}-{numbers[-1]}" if len(numbers) > 1 else numbers[0]
        figures = f"{stage.static_bytes / GIB:6.1f}  {stage.peak_bytes / GIB:6.1f}"
        row = f"  {name:>5}  {stage.layers:6}  {parameters(stage.params):>10}  {figures}  "
        screen.line(row, *(bars.draw(stage, profile.verdict) if screen.width >= 57 else ()))
    bars.print_legend(screen, profile.verdict)


def _print_phases(screen: Screen, memory: Estimate) -> None:
    _heading(screen, "The fullest GPU in each phase of the run, in GiB")
    rows: list[list[Styled]] = []
    for peak in memory.phases:
        style = "bold" if peak is memory.fullest else ""
        where = f"stage {peak.stage}" if len(memory.stages) > 1 else ""
        rows.append([(peak.phase.value, style), (f"{peak.bytes / GIB:.2f}", style), (where, "dim")])
    screen.table(rows, "<><")


def _print_terms(screen: Screen, profile: Profile, memory: Estimate) -> None:
    fullest = memory.fullest
    where = f" of stage {fullest.stage}" if len(memory.stages) > 1 else ""
    _heading(screen, f"At the peak{where} {fullest.phase.when}, in GiB")
    rows: list[list[Styled]] = [[t.name, f"{t.bytes / GIB:.2f}", (t.formula, "dim")] for t in fullest.terms]
    rows.append([("allocated", "bold"), (f"{fullest.bytes / GIB:.2f}", "bold"), ""])
    if verdict := profile.verdict:
        parts = allowance_parts(profile.view, verdict.capacity)
        words = ", ".join(f"{name} {size / GIB:.2f}" for name, size in parts.items())
        rows.append(["allowance", f"{verdict.allowance / GIB:.2f}", (words, "dim")])
        left = verdict.capacity - verdict.allowance - fullest.bytes
        rows.append(["left" if left >= 0 else "short by", f"{abs(left) / GIB:.2f}", ""])
    screen.table(rows, "<><")


def _print_speed(screen: Screen, speed: Speed) -> None:
    hardware = f" if the GPU is an {speed.gpu}" if speed.gpu_assumed else ""
    _heading(screen, f"Speed{hardware}: {between(speed.step_range)} s a step, {throughput_text(speed)}")
    rows = [
        [f"{x.axis} traffic", estimates.byte_size(x.bytes), f"a step, over {x.link}"] for x in speed.traffic
    ]
    if speed.bubble:
        rows.append(["pipeline bubble", f"{speed.bubble:.0%}", ""])
    if speed.recompute:
        rows.append(["recompute", f"{speed.recompute:.0%}", ""])
    screen.table(rows, "<><")
