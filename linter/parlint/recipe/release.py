"""Releases of Megatron Bridge, and the Megatron Core that each one uses."""

from __future__ import annotations

import re
from functools import cache
from typing import NamedTuple, TypeAlias

Version: TypeAlias = tuple[int, int]

# Major and minor version of Bridge: the wheels that its tables were made from.
KNOWN: dict[Version, tuple[str, str]] = {
    (0, 3): ("0.3.1", "0.16.1"),
    (0, 4): ("0.4.2", "0.17.1"),
    (0, 5): ("0.5.1", "0.18.2"),
    (0, 6): ("0.6.2", "0.19.2"),
    (0, 8): ("0.8.0", "0.21.0"),
}


def parse_version(text: str) -> Version | None:
    match = re.match(r"v?(\d{1,4})\.(\d{1,4})", text)
    return (int(match[1]), int(match[2])) if match else None


class Release(NamedTuple):
    bridge: Version
    core: Version
    source: str
    """How it was chosen, such as `--bridge-version`."""
    assumed: bool = False
    """Nothing names one release. It is the newest possible, and a name from an older one is no error."""
    fork: str = ""
    """What shows that the code is a fork, which may have other flags, choices and checks."""

    @property
    def tables(self) -> str:
        """The known Bridge release whose tables stand in for this one."""
        return _nearest(self.bridge)[0]

    @property
    def seen(self) -> bool:
        """Whether parlint has this release's own tables. If not, a field may have come or gone."""
        return self.bridge in KNOWN

    @property
    def previous(self) -> Release | None:
        """The known release before it."""
        earlier = [one for one in KNOWN if one < self.bridge]
        return bridge_release(max(earlier), "") if earlier else None

    def before(self, core: Version) -> bool:
        """Whether its Core is certainly older: for a limit that `core` lifted.

        A release without tables may have a later Core than `self.core`, so it is never before.
        """
        return self.seen and self.core < core

    def since(self, core: Version) -> bool:
        """Whether its Core is at least that one: for a limit that `core` brought."""
        return self.core >= core


@cache
def _nearest(bridge: Version) -> tuple[str, str]:
    return KNOWN[max((known for known in KNOWN if known <= bridge), default=min(KNOWN))]


@cache
def bridge_release(bridge: Version, source: str) -> Release:
    core = parse_version(_nearest(bridge)[1])
    assert core
    return Release(bridge, core, source)


def core_release(core: Version, source: str) -> Release:
    """A release of Core, with the Bridge release whose class defaults are nearest."""
    releases = [bridge_release(bridge, source) for bridge in KNOWN]
    return max((one for one in releases if one.core <= core), default=min(releases))._replace(core=core)


NEWEST = bridge_release(max(KNOWN), "the newest known")._replace(assumed=True)
