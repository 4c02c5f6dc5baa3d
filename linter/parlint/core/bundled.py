"""The tables of facts that ship in `parlint/data`."""

from __future__ import annotations

import json
import os
from functools import cache
from typing import Any

from parlint.core.cache import PACKAGE


@cache
def table(name: str) -> Any:
    """The content of `data/NAME.json`. Callers share it, so they must not change it."""
    with open(os.path.join(PACKAGE, "data", f"{name}.json"), "rb") as file:
        return json.load(file)
