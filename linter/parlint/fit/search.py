"""The search on a fixed number of GPUs. Its effort is a count of estimates, so its answer never varies."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from parlint.core.values import Data
from parlint.fit import space
from parlint.fit.candidate import Candidate
from parlint.fit.plan import (
    DISTRIBUTED,
    EVERY_LAYER,
    Grid,
    Plan,
    Recompute,
    can_set,
    cp_hierarchy,
    current_plan,
)
from parlint.fit.splits import split
from parlint.fit.vetting import Vetting
from parlint.recipe import gpus, keys
from parlint.recipe.pipeline import chunks
from parlint.recipe.view import View

_RECOMPUTE_COST = 0.25
"""Roughly what recomputing everything adds to a step. It only orders the search."""
_MINOR = frozenset({"VPP", "SP"})
"""Changes that mostly come along with another."""
_LEANEST = 4
_LARGEST_NEW_MICRO_BATCH = 4


class Goal(NamedTuple):
    effort: int
    """How many estimates of memory or speed to make."""
    wanted: int
    change_cost: float
    """Each further change must gain this share of the step time."""
    fresh: bool = False
    """Whether the config is a blank that has no layout worth keeping."""


class Search:
    def __init__(self, view: View, total: int, vetting: Vetting, goal: Goal) -> None:
        self._view = view
        self._total = total
        self._vetting = vetting
        self._goal = goal
        self._own = current_plan(view)
        self._heaviest = space.heaviest(view, self._own.recompute)
        self._candidates: dict[Plan, Candidate | None] = {}
        self._timed: set[Plan] = set()
        self._weighed: set[Plan] = set()
        room = gpus.capacity(view) or 0
        bounds = {g: space.least_bytes(view, g, total) for g in space.grids(view, self._own.grid, total)}
        self._grids = [grid for grid, least in bounds.items() if least < room]
        # TP and CP are what shrinks the activations.
        self._leanest = sorted(self._grids, key=lambda g: bounds[g] + room / 4 / (g.tp * g.cp))[:_LEANEST]

    @property
    def spent(self) -> int:
        return len(self._timed) + len(self._weighed)

    def possible(self, margin: float) -> bool:
        """Whether anything is likely to fit, at the price of a few estimates."""
        return any(self._spare(self._leanest_plan(grid)) >= margin for grid in self._leanest)

    def run(self, margin: float) -> list[Candidate]:
        """The best distinct candidates that leave `margin` of the GPU free, the cheapest first."""
        start, effort = self.spent, self._goal.effort
        found: list[Plan] = []
        for grid in self._promising(margin):
            if found and self.spent - start > effort:
                break
            found += self._settle(grid, margin)
        found.sort(key=self._cost)
        best = self._choose(found, margin, self._goal.wanted)
        if self._goal.fresh or len(best) < 2:
            return best
        fewest = min(len(candidate.changes) for candidate in best)
        simpler = [plan for plan in found if len(plan.changes(self._own)) < fewest]
        simplest = self._choose(sorted(simpler, key=lambda plan: len(plan.changes(self._own))), margin, 1)
        return best[: self._goal.wanted - len(simplest)] + simplest

    def repaired(self) -> list[Candidate]:
        """The config's own plan with the rules' fixes, if that fits at all."""
        return self._choose([self._own] if self._own.grid in self._grids else [], 0, 1)

    def best_on(self, grid: Grid, margin: float) -> Candidate | None:
        found = self._settle(grid, margin) if grid in space.grids(self._view, grid, self._total) else ()
        return next(iter(self._choose(sorted(found, key=self._cost), margin, 1)), None)

    def _promising(self, margin: float) -> list[Grid]:
        """Grids that can fit, by their likely cost: first the best for each set of changed axes."""
        start, effort, own = self.spent, self._goal.effort, self._own.grid
        near = self._grids if self._goal.fresh else sorted(self._grids, key=lambda g: _distance(g, own))
        if len(near) > effort // 4 and self._goal.fresh:
            near = near[:: -(-len(near) * 4 // effort)]
        plans = {grid: self._plans(grid)[0] for grid in [*near[: effort // 4], *self._leanest]}
        ranked = sorted(plans, key=lambda grid: (grid != own, self._cost(plans[grid])))
        likely: dict[Grid, float] = {}
        for grid in ranked:
            hopeless = self._cost(plans[grid]) > 1.4 * min(likely.values(), default=float("inf"))
            if (hopeless or self.spent - start > effort // 2) and (likely or grid not in self._leanest):
                continue
            if (most := self._spare(self._leanest_plan(grid))) >= margin:
                least = min(self._spare(plans[grid]), margin)
                recomputed = (margin - least) / (most - least) if least < margin else 0
                likely[grid] = self._cost(plans[grid]) * (1 + _RECOMPUTE_COST * recomputed)
        ranked = sorted(likely, key=lambda grid: (grid != own, likely[grid]))
        leaders = {tuple(a == b for a, b in zip(g, own, strict=True)): g for g in reversed(ranked)}.values()
        return ranked if self._goal.fresh else sorted(ranked, key=lambda grid: grid not in leaders)

    def _plans(self, grid: Grid) -> list[Plan]:
        """The batches and interleavings to try on a grid, the nearest to the config's own first."""
        view, own = self._view, self._own
        samples = view[keys.GBS] * grid.tp * grid.pp * grid.cp // self._total
        largest = _LARGEST_NEW_MICRO_BATCH if self._goal.fresh else own.micro_batch
        smaller = range(min(largest - 1, _LARGEST_NEW_MICRO_BATCH), 0, -1)
        legal = [
            size for size in dict.fromkeys([largest, largest // 2 or 1, *smaller]) if samples % size == 0
        ]
        batches = sorted(legal, reverse=not self._goal.fresh)
        needs_sp = self._goal.fresh or grid.tp != own.grid.tp or view[keys.EXPERTS]
        plain = (grid.tp > 1 and bool(own.sequence_parallel or needs_sp), own.distributed_optimizer)
        thrifty = (grid.tp > 1, own.distributed_optimizer or any(can_set(view, key) for key in DISTRIBUTED))
        return [
            Plan(grid, vpp, batch, own.recompute, *switches)
            for switches in dict.fromkeys([plain, thrifty])
            for batch in batches
            for vpp in space.interleavings(view, grid, own, samples // batch)
        ]

    def _leanest_plan(self, grid: Grid) -> Plan:
        plans = [plan._replace(recompute=self._heaviest) for plan in self._plans(grid)]
        usable = (plan for plan in reversed(plans) if plan.micro_batch == 1 and self._candidate(plan))
        return next(usable, plans[-1])

    def _settle(self, grid: Grid, margin: float) -> Iterator[Plan]:
        """The plans on a grid that fit, each with as little recompute as will do."""
        plans = self._plans(grid)
        for plan in plans:
            if self._spare(plan) >= margin:
                yield plan
                bare = plan._replace(recompute=Recompute())
                if plan.recompute != bare.recompute and self._spare(bare) >= margin:
                    yield bare
            elif plan.micro_batch == 1 or plan == plans[0]:
                yield from self._with_recompute(plan, margin)

    def _with_recompute(self, plan: Plan, margin: float) -> Iterator[Plan]:
        def fits(recompute: Recompute) -> bool:
            return self._spare(plan._replace(recompute=recompute)) >= margin

        if (full := self._candidate(plan._replace(recompute=self._heaviest))) is None or not fits(
            self._heaviest
        ):
            return
        if light := next(filter(fits, space.selective(self._view, plan.recompute)), None):
            yield plan._replace(recompute=light)
        if self._heaviest != EVERY_LAYER:
            return
        low, high = 0, max(chunk.layers for rank in chunks(full.view) for chunk in rank)
        best = EVERY_LAYER
        while high - low > 1:
            middle = (low + high) // 2
            if fits(some := Recompute("full", "block", middle)):
                high, best = middle, some
            else:
                low = middle
        yield plan._replace(recompute=best)

    def _choose(self, plans: Iterable[Plan], margin: float, wanted: int) -> list[Candidate]:
        chosen: list[Candidate] = []
        limit = self._vetting.runs + self._goal.effort // 25
        for plan in plans:
            if len(chosen) == wanted or self._vetting.runs > limit:
                break
            candidate = self._candidate(plan)
            if candidate and not any(self._outdoes(other, candidate) for other in chosen):
                passing = self._vetting.passing(candidate)
                chosen += [passing] if passing and passing.spare >= margin else []
        return chosen

    def _outdoes(self, chosen: Candidate, other: Candidate) -> bool:
        """Whether a cheaper candidate leaves nothing to learn from another."""
        if self._goal.fresh:
            return chosen.plan.grid == other.plan.grid
        return (set(chosen.changes) - _MINOR or set(chosen.changes)) <= set(other.changes)

    def _cost(self, plan: Plan) -> float:
        if (candidate := self._candidate(plan)) is None:
            return float("inf")
        self._timed.add(plan)
        changes = sum(0.5 if name in _MINOR else 1 for name in candidate.changes)
        return candidate.speed.step_seconds * (1 + self._goal.change_cost) ** changes

    def _spare(self, plan: Plan) -> float:
        if (candidate := self._candidate(plan)) is None:
            return -float("inf")
        self._weighed.add(plan)
        return candidate.spare

    def _candidate(self, plan: Plan) -> Candidate | None:
        if plan not in self._candidates:
            values = self._values(plan)
            changes = plan.changes(self._own)
            made = None if values is None else Candidate(self._view.recipe, plan, values, changes)
            self._candidates[plan] = made
        return self._candidates[plan]

    def _values(self, plan: Plan) -> dict[str, Data] | None:
        """The settings that a plan changes. None if the dialect lacks one."""
        view, own = self._view, self._own
        wanted = {**self._vetting.repairs, **plan.grid.values}
        wanted |= {keys.SP: plan.sequence_parallel, keys.MBS: plan.micro_batch}
        if (plan.grid.pp, plan.vpp) != (own.grid.pp, own.vpp) or self._vetting.split_is_broken:
            if (placing := split(view, plan.grid.pp, plan.vpp)) is None:
                return None
            wanted.update(placing)
        wanted.update(cp_hierarchy(view, plan.grid.cp))
        if plan.recompute != own.recompute:
            wanted.update(plan.recompute.values)
        if plan.distributed_optimizer != own.distributed_optimizer:
            wanted.update((key, True) for key in DISTRIBUTED if can_set(view, key))
        implied = {key: wanted.pop(key) for key in (keys.SP, keys.ETP)}
        values = {key: data for key, data in wanted.items() if _differs(view, key, data)}
        after = View(view.recipe.with_values(values), assuming=True)
        for key, data in implied.items():
            if after[key] != data and (key == keys.SP or view[keys.EXPERTS]):
                values[key] = data
        # Where recompute is only a switch, it brings its method along.
        brought = (keys.RECOMPUTE_METHOD, keys.RECOMPUTE_LAYERS) if plan.recompute.method != "block" else ()
        if not all(can_set(view, key) or (key in brought and keys.RECOMPUTE in values) for key in values):
            return None
        if self._goal.fresh:
            values.update((key, view[key]) for key in (keys.SEQ, keys.DATA_SEQ, keys.GBS))
            values[keys.MBS] = plan.micro_batch
        if self._goal.fresh or view.recipe.value(keys.GPUS).data != self._total:
            values[keys.GPUS] = self._total
        return values


def _differs(view: View, key: str, data: Data) -> bool:
    return view.attempt(lambda view: view.declared(key)) != data


def _distance(grid: Grid, own: Grid) -> tuple[int, float]:
    """How many axes differ, and by how much."""
    ratios = [max(a, b) / min(a, b) for a, b in zip(grid, own, strict=True)]
    return sum(ratio > 1 for ratio in ratios), sum(ratios)
