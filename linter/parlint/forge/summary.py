"""The one comment that holds the review."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from parlint.forge.api import Api
from parlint.review.comment import Comment

MARKER = "<!-- parlint review -->"
SUPERSEDED = "a newer commit has been pushed, so this review is not posted"


class Thread(NamedTuple):
    """Where a forge keeps the comments of one request."""

    path: str
    edit: tuple[str, str]
    """The method, and the path that a comment's id completes."""
    is_ours: Callable[[Any], bool]
    """Anyone can paste the marker, so the author must match too."""


def keep_summary(api: Api, thread: Thread, comment: Comment) -> str:
    """Create or update it, and say which."""
    body = f"{MARKER}\n{comment.body}"

    def look_and_write() -> str:
        marked = (item for item in api.pages(thread.path) if (item["body"] or "").startswith(MARKER))
        earlier = next(filter(thread.is_ours, marked), None)
        if earlier is None and not comment.notable:
            return "nothing is worth a comment"
        if earlier is None:
            api.call("POST", thread.path, {"body": body})
            return "posted the review"
        if earlier["body"].strip() == body:
            return "the comment is up to date"
        method, path = thread.edit
        api.call(method, f"{path}/{earlier['id']}", {"body": body})
        return "updated the comment"

    return api.settle(look_and_write)
