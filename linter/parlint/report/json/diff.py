"""The JSON of `diff`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from parlint.core.paths import shown
from parlint.diff import reasons
from parlint.diff.compare import Change
from parlint.diff.explain import Explained, Side
from parlint.estimate.profile import Profile
from parlint.report.estimates import no_estimate
from parlint.report.json.check import finding_json
from parlint.report.json.show import data_json, memory_json, source_json, speed_json
from parlint.report.json.why import measured_json
from parlint.report.resuming import obstacles_json


def _side_json(profile: Profile, side: Side) -> dict[str, Any]:
    return {
        "path": shown(profile.recipe.path),
        "name": profile.recipe.name,
        "revision": side.loader.tree.revision or None,
        **measured_json(side, profile),
        "peak_bytes": profile.peak_bytes,
        "memory": memory_json(profile),
        "speed": speed_json(profile.speed),
        "assumed": profile.assumed,
        "no_estimate": None if profile.memory else no_estimate(profile),
    }


def change_json(change: Change) -> dict[str, Any]:
    return {
        "setting": change.setting,
        "settings": change.keys,
        "old": data_json(change.old),
        "new": data_json(change.new),
        "source": source_json(change.new),
        "peak_delta_bytes": change.peak_delta,
        "throughput_factor": change.throughput,
        "why": change.why or None,
    }


def _pair_json(diff: Explained) -> dict[str, Any]:
    gained, lost = diff.gained_and_lost
    return {
        "old": _side_json(diff.old, diff.sides[0]),
        "new": _side_json(diff.new, diff.sides[1]),
        "changes": [
            {**change_json(change), "undo_peak_bytes": (undone := diff.undo(change)) and undone.peak_bytes}
            for change in diff.changes
        ],
        "side_effects": [effect._asdict() for effect in diff.side_effects],
        "resume_obstacles": obstacles_json(diff.resume_obstacles),
        "ratios": reasons.ratios(diff.old.view, diff.new.view) if diff.peak_delta is None else None,
        "findings_gained": [finding_json(item) for item in gained],
        "findings_lost": [finding_json(item) for item in lost],
        "findings_hidden": [finding_json(item) for item in diff.hidden],
    }


def diff_json(diffs: Sequence[Explained], unpaired: Mapping[str, list[str]]) -> dict[str, Any]:
    """The first pair stands at the top. `unpaired` has the configs that were `added` or `removed`."""
    return {
        **_pair_json(diffs[0]),
        "more": [_pair_json(diff) for diff in diffs[1:]],
        "added": unpaired.get("added", []),
        "removed": unpaired.get("removed", []),
    }
