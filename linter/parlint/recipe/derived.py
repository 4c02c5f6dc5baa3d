"""The decorator for quantities that are worked out from settings."""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from parlint.recipe.view import View

T = TypeVar("T")


def derived(compute: Callable[[View], T]) -> Callable[[View], T]:
    """Compute once per view. Each use counts as reading the settings behind it."""

    @wraps(compute)
    def recall(view: View) -> T:
        return view.recall(compute, compute)

    return recall
