"""What the providers of some model families do to a config in their `finalize`."""

from __future__ import annotations

import re
from enum import Enum, auto
from functools import lru_cache
from typing import TYPE_CHECKING

from parlint.recipe import keys
from parlint.recipe.release import Version

if TYPE_CHECKING:
    from parlint.recipe.view import View


class Quirk(Enum):
    TURNS_SP_ON = auto()
    """Whenever TP is above 1."""
    PER_TOKEN_LOSS_UNDER_CP = auto()
    PLACES_OWN_STAGES = auto()
    """Works out its pipeline split by itself, so the layers need not divide by PP."""
    COUNTS_OWN_LAYERS = auto()
    """Overwrites `num_layers` with the length of its hybrid pattern."""
    PAIRS_LAYERS = auto()
    """Counts a block's mixer and MLP as two layers, which must stay on one stage."""


_GLM_5 = r"glmmoedsa|glm5(?!next|3)"

# Each quirk, its first Bridge release, and the model types, model ids or class names that have it.
_FAMILIES: tuple[tuple[Quirk, Version, str], ...] = (
    (Quirk.TURNS_SP_ON, (0, 0), r"qwen3vl(moe|\d+ba\d+b)"),
    (Quirk.TURNS_SP_ON, (0, 7), _GLM_5),
    (Quirk.COUNTS_OWN_LAYERS, (0, 7), _GLM_5),
    (Quirk.PER_TOKEN_LOSS_UNDER_CP, (0, 5), r"qwen3vl|qwen3[5-9](?!b)"),
    (Quirk.PLACES_OWN_STAGES, (0, 7), r"glmmoedsa|glm5|hybridmla|kimik3|ernie55|sarvam|\bbeam"),
    (Quirk.PAIRS_LAYERS, (0, 7), r"qwen3[5-9](?!b)"),
)
_NAMES = ("architecture.model_type", keys.MODEL_ID, keys.MODEL)


def has_quirk(view: View, quirk: Quirk) -> bool:
    values = map(view.recipe.settings.get, _NAMES)
    names = " ".join(value.data for value in values if value and isinstance(value.data, str))
    return quirk in _quirks(names, view.release.bridge)


@lru_cache(maxsize=128)
def _quirks(names: str, release: Version) -> frozenset[Quirk]:
    plain = re.sub(r"[-_.]", "", names.lower())
    return frozenset(
        quirk for quirk, since, family in _FAMILIES if release >= since and re.search(family, plain)
    )
