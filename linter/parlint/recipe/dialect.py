"""How the front ends of Megatron Core differ, as data. Rules ask for traits, never for a dialect."""

from __future__ import annotations

from collections.abc import Mapping
from enum import Enum, auto
from typing import NamedTuple

from parlint.core.values import Data


class Trait(Enum):
    CONTAINER_CHECKS = auto()
    """Runs Bridge's `ConfigContainer.validate`, with its checks and repairs."""
    ETP_ONE_UNDER_EP = auto()
    """An unset ETP is 1 when EP is above 1 (from Bridge 0.6). Otherwise it is TP."""
    DROPS_IDLE_SP = auto()
    """Turns SP off at TP 1, where Core alone refuses (in Bridge, from 0.4)."""
    DROPS_VPP_OF_ONE = auto()
    """Reads VPP 1 as no interleaving."""
    PADS_VOCABULARY = auto()
    """Always pads the vocabulary to suit TP."""
    FIXED_LENGTH = auto()
    """Every sample is as long as the sequence length, which is otherwise only a cap."""


class Dialect(NamedTuple):
    name: str
    traits: frozenset[Trait]
    defaults: Mapping[str, Data]
    """Defaults that differ from those of Bridge's classes."""
    spellings: Mapping[str, str]
    """This dialect's name for each setting that it has. Left empty, it has Bridge's names."""


BRIDGE_TRAITS = frozenset(
    {Trait.CONTAINER_CHECKS, Trait.ETP_ONE_UNDER_EP, Trait.DROPS_IDLE_SP, Trait.FIXED_LENGTH}
)


def bridge_dialect(name: str) -> Dialect:
    return Dialect(name, BRIDGE_TRAITS, {}, {})
