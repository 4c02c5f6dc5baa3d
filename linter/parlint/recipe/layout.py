"""The two notations that place layers on pipeline stages: layouts and hybrid patterns."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from parlint.core import limits
from parlint.core.values import Data, Undetermined
from parlint.recipe import keys
from parlint.recipe.derived import derived

if TYPE_CHECKING:
    from parlint.recipe.view import View

_LETTERS = {"embedding": "E", "decoder": "t", "mtp": "m", "loss": "L"}
_LONGEST = 4 * limits.LAYERS
_REPEATS = (re.compile(r"\(([^)]+)\)\*([0-9]+)"), re.compile(r"(.)\*([0-9]+)"))


@lru_cache(maxsize=256)
def parse_layout(layout: Data) -> tuple[str, ...]:
    """Each stage as letters: E embedding, t decoder, m MTP, L loss. Raises ValueError with the cause."""
    if isinstance(layout, str):
        stages = _expand(layout.replace(",", "")).split("|")
        if strange := sorted(set("".join(stages)) - set(_LETTERS.values())):
            raise ValueError(f"{strange[0]!r} is not one of E, t, m and L")
        return tuple(stages)
    if not isinstance(layout, tuple):
        raise ValueError("it is neither a string nor a list of stages")
    return tuple(_letters(stage) for stage in layout)


def _letters(stage: Data) -> str:
    if not isinstance(stage, tuple):
        raise ValueError("each stage must be a list of layer names")
    names = [str(name).strip().lower() for name in stage]
    if strange := [name for name in names if name not in _LETTERS]:
        raise ValueError(f"{strange[0]!r} is not one of {', '.join(_LETTERS)}")
    return "".join(_LETTERS[name] for name in names)


def _expand(text: str) -> str:
    for repeat in _REPEATS:
        if len(text) > _LONGEST or text.count("(") > 1000:
            raise ValueError("it is longer than any model needs")
        found = repeat.findall(text)
        if any(len(n) > 6 for _, n in found) or sum(len(part) * int(n) for part, n in found) > _LONGEST:
            raise ValueError(f"it expands to more than {_LONGEST:,} layers")
        text = repeat.sub(lambda match: match[1] * int(match[2]), text)
    return text


@derived
def layout_stages(view: View) -> tuple[str, ...] | None:
    """The stages of `pipeline_model_parallel_layout`, or None without one. Stage i is on rank i % PP."""
    if (layout := view[keys.LAYOUT]) is None:
        return None
    try:
        return parse_layout(layout)
    except ValueError as error:
        raise Undetermined(keys.LAYOUT, str(error)) from None


class Pattern(NamedTuple):
    """A `hybrid_layer_pattern`: a symbol for each layer, `|` between stages and `/` before each MTP depth."""

    stages: tuple[str, ...]
    mtp: tuple[str, ...]

    @property
    def layers(self) -> str:
        return "".join(self.stages)


@derived
def pattern(view: View) -> Pattern | None:
    text = view[keys.PATTERN] or view["model.hybrid_override_pattern"]
    if not text:
        return None
    main, *mtp = text.split("/")
    if repeated := view["model.mtp_hybrid_override_pattern"]:
        depths = view[keys.MTP] or int(bool(view["model.mtp_use_repeated_layer"]))
        mtp = [repeated] * min(depths, limits.LAYERS)
    return Pattern(tuple(main.split("|")), tuple(filter(None, mtp)))
