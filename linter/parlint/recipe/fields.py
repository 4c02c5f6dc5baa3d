"""The names, types and class defaults of Bridge's settings, from `scripts/extract_fields.py`."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache
from typing import Any, NamedTuple

from parlint.core.bundled import table
from parlint.core.values import Data, Unknown
from parlint.recipe import keys
from parlint.recipe.release import NEWEST, Release


class Field(NamedTuple):
    types: tuple[str, ...]
    """Among bool, int, float, str, list and None. Empty when anything goes."""
    default: Data | Unknown


# Settings of other front ends that Bridge has no name for. No Bridge config can set them.
EXTRA: dict[str, Field] = {
    keys.GPUS: Field(("int",), Unknown("the GPU count is unknown; give --gpus")),
    keys.NODES: Field(("int",), Unknown("no node count is given")),
    keys.GPUS_PER_NODE: Field(("int",), Unknown("no node size is given")),
    keys.GPU: Field(("str",), Unknown("the GPU type is unknown; give --gpu")),
    keys.GPU_MEMORY: Field(("int",), Unknown("no GPU memory is given")),
    keys.NVLINK_DOMAIN: Field(("int", "None"), None),
    keys.MODEL_ID: Field(("str", "None"), None),
    # Samples of varying length are packed into one sequence per microbatch...
    "packing.enabled": Field(("bool",), False),
    # ...of this many tokens, if that is not micro batch x sequence length...
    "packing.tokens": Field(("int", "None"), None),
    # ...after each is padded to a multiple of this. None: the front end works it out.
    "packing.pad_multiple": Field(("int", "None"), None),
    # The front end can only use CP on packed samples.
    "packing.needed_for_cp": Field(("bool",), False),
}


def freeze(content: Any) -> Data:
    """JSON content as a setting's value."""
    data: Data = tuple(map(freeze, content)) if isinstance(content, list | tuple) else content
    return data


@cache
def _fields(tables: str) -> dict[str, Field]:
    required = Unknown("it is not set and has no default")
    return {
        key: Field(tuple(types.split()), freeze(default[0]) if default else required)
        for key, (types, *default) in table(f"fields/bridge-{tables}").items()
    }


def bridge_fields(release: Release) -> Mapping[str, Field]:
    """Every section and `section.field` of a release. A section has the fields of all its classes."""
    return _fields(release.tables)


def field(key: str, release: Release) -> Field | None:
    """A setting's type and default. One that the release does not have yet counts as left at its default."""
    return EXTRA.get(key) or bridge_fields(release).get(key) or bridge_fields(NEWEST).get(key)
