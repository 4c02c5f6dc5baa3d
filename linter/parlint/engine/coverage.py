"""How much of a config was checked: what each unknown costs, and the line that would supply it."""

from __future__ import annotations

import re
from collections.abc import Mapping

from parlint.core.wording import first_few, series
from parlint.engine.results import Coverage, Status
from parlint.recipe import keys
from parlint.recipe.recipe import Recipe
from parlint.recipe.view import View

_NO_GPU_TYPE = "memory not checked against a GPU: its type is unknown; add `# parlint: gpu=NAME`"
_GPU_TYPE = (keys.GPU, keys.GPU_MEMORY, keys.NVLINK_DOMAIN)
_SIZES = (keys.TP, keys.PP, keys.VPP, keys.CP, keys.EP, keys.ETP, keys.LAYOUT)
_JOB = (keys.GPUS, keys.NODES, keys.GPUS_PER_NODE)
_SHAPE = (*keys.ESSENTIAL_SIZES, keys.FFN, keys.KV_GROUPS, keys.EXPERTS, keys.PATTERN)
# What goes unchecked without a setting, the worst first.
_COSTS = {
    "layout": (*_JOB, *_SIZES),
    "model sizes": _SHAPE,
    "batch": (keys.MBS, keys.GBS),
    "sequence length": (keys.SEQ, keys.DATA_SEQ),
    "vocabulary": (keys.VOCAB,),
}
_PLAIN_NAMES = {keys.GPUS: "the GPU count", keys.VOCAB: "its size"}
_IT = re.compile(r"^it(s?)\b")
_MOST_NAMES = 2
_MINOR_COST = "some options"
# The flags that a reader's reason may ask for, and what a comment takes in their place.
_COMMENT_VALUES = {"gpus": "N", "gpus-per-node": "N", "model": "ID", "recipe": "NAME"}
_ASKS_FOR_FLAG = re.compile(r"; give --([\w-]+)$")


def coverage_of(recipe: Recipe, unknown: Mapping[str, str]) -> Coverage:
    """`unknown` has the settings that stopped a check, each with the reason.

    Few configs name their GPU, and none is refused for it, so that alone leaves a config checked.
    """
    by_cause: dict[tuple[str, str], list[str]] = {}
    for key in sorted(unknown.keys() - _GPU_TYPE, key=_rank):
        alone = key if key in _PLAIN_NAMES and _IT.match(unknown[key]) else ""
        by_cause.setdefault((unknown[key], alone), []).append(key)
    causes = ((_cause(recipe, lost, why), lost) for (why, _), lost in by_cause.items())
    reasons = [*recipe.unchecked, *(_reason(recipe, cause, lost) for cause, lost in causes)]
    status = Status.PARTIAL if reasons else Status.CHECKED
    if not unknown.keys().isdisjoint(_GPU_TYPE):
        reasons.append(_NO_GPU_TYPE)
    return Coverage(recipe.name, status, reasons)


def _cost(key: str) -> str:
    return next((cost for cost, settings in _COSTS.items() if key in settings), _MINOR_COST)


def _rank(key: str) -> tuple[int, str]:
    return [*_COSTS, _MINOR_COST].index(_cost(key)), key


def _cause(recipe: Recipe, lost: list[str], reason: str) -> str:
    """A reason speaks of its setting as "it", which says nothing once it stands alone."""
    names = first_few(
        [*dict.fromkeys(_PLAIN_NAMES.get(key) or recipe.spell(key) for key in lost)], _MOST_NAMES
    )
    name = names[0] if len(names) == 1 else f"each of {series(names, 'and')}"
    return _IT.sub(lambda found: f"{name}'s" if found[1] else name, reason)


def _reason(recipe: Recipe, cause: str, lost: list[str]) -> str:
    costs = [cost for cost in dict.fromkeys(map(_cost, lost)) if cost != _MINOR_COST] or [_MINOR_COST]
    no_shape = not set(lost).isdisjoint(_SHAPE) and View(recipe, assuming=True).get(keys.HIDDEN) is None
    estimate = ", no memory estimate" if no_shape else ""
    return f"{series(costs, 'and')} not checked{estimate}: {_with_remedy(recipe, cause, lost)}"


def _with_remedy(recipe: Recipe, cause: str, lost: list[str]) -> str:
    key = lost[0]
    if (flag := _ASKS_FOR_FLAG.search(cause)) and flag[1] in _COMMENT_VALUES:
        return f"{cause[: flag.start()]}; {_comment(flag[1])}"
    if "; " in cause or cause.endswith("not followed"):  # it has a remedy of its own, or there is none
        return cause
    if _lacks_model(recipe, lost):
        return f"{cause}; {_comment('model')}"
    if key in _JOB:
        return f"{cause}; {_comment('gpus-per-node' if key == keys.GPUS_PER_NODE else 'gpus')}"
    if len(lost) == 1 and keys.is_setting(key) and recipe.dialect.has_setting(key, recipe.release):
        return f"{cause}; give --set {key}=VALUE"
    return cause


def _lacks_model(recipe: Recipe, lost: list[str]) -> bool:
    """Whether the config takes its sizes from a model whose name is unknown."""
    return not set(lost).isdisjoint(_SHAPE) and not recipe.value(keys.MODEL_ID).known


def _comment(word: str) -> str:
    return f"add `# parlint: {word}={_COMMENT_VALUES[word]}`"
