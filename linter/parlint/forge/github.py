"""A pull request on GitHub, from the variables of GitHub Actions."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any
from urllib.parse import quote

from parlint.core.wording import count
from parlint.forge import hunks
from parlint.forge.api import Api, CannotPost, variable
from parlint.forge.summary import SUPERSEDED, Thread, keep_summary
from parlint.review.comment import Comment, Inline, Spot

_HEADERS = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"}
_MOST_INLINE = 30
_READ_ONLY = (
    "the token of a pull request from a fork or from Dependabot is read-only,"
    " and any other needs the permission `pull-requests: write`"
)


def post(comment: Comment) -> Iterator[str]:
    number, head = _event()
    repository = f"repos/{quote(variable('GITHUB_REPOSITORY'))}"
    token = variable("GITHUB_TOKEN", "pass `GITHUB_TOKEN: ${{ github.token }}` in the step's env")
    with Api(os.environ.get("GITHUB_API_URL") or "https://api.github.com", token, _HEADERS) as api:
        try:
            yield from _PullRequest(api, repository, number, head).post(comment)
        except CannotPost as refusal:
            if refusal.status in (403, 404):
                raise CannotPost(f"{refusal}; {_READ_ONLY}") from None
            raise


def _event() -> tuple[int, str]:
    """The number and the head commit of the pull request."""
    try:
        with open(variable("GITHUB_EVENT_PATH"), "rb") as file:
            request = json.load(file)["pull_request"]
        return int(request["number"]), request["head"]["sha"]
    except (OSError, ValueError) as error:
        raise CannotPost(f"cannot read GITHUB_EVENT_PATH: {error}") from None
    except (KeyError, TypeError):
        raise CannotPost("the workflow was not started by a pull request") from None


def _marker(item: Inline) -> str:
    return f"<!-- parlint {item.key} -->"


class _PullRequest:
    def __init__(self, api: Api, repository: str, number: int, head: str) -> None:
        self._api = api
        self._head = head
        self._path = f"{repository}/pulls/{number}"
        edit = ("PATCH", f"{repository}/issues/comments")
        self._thread = Thread(f"{repository}/issues/{number}/comments", edit, self._is_ours)

    @cached_property
    def _us(self) -> Any:
        """None for the token of a workflow or an app, which may not ask who it is."""
        return self._api.find("user")

    def _is_ours(self, comment: Any) -> bool:
        author = comment["user"] or {}
        return bool(author.get("login") == self._us["login"] if self._us else author.get("type") == "Bot")

    def post(self, comment: Comment) -> Iterator[str]:
        if (current := self._api.find(self._path)) and current["head"]["sha"] != self._head:
            yield SUPERSEDED
            return
        yield keep_summary(self._api, self._thread, comment)
        try:
            if comment.inline and (number := self._api.settle(lambda: self._annotate(comment.inline))):
                yield f"posted {count(number, 'inline comment')}"
        except CannotPost as refusal:
            yield f"no inline comments, so the findings are only in the review: {refusal}"

    def _annotate(self, inline: Sequence[Inline]) -> int:
        earlier = filter(self._is_ours, self._api.pages(f"{self._path}/comments"))
        posted = {comment["body"].partition("\n")[0].strip() for comment in earlier}
        files = self._api.pages(f"{self._path}/files")
        lines = {file["filename"]: hunks.new_lines(file.get("patch") or "") for file in files}
        # A line speaks once for a rule, or a shared helper would drown in the findings of its recipes.
        placed: dict[tuple[str, str, int], tuple[Inline, Spot]] = {}
        for item in inline:
            if spot := next((x for x in item.spots if hunks.takes(lines.get(x.path, {}), x)), None):
                placed.setdefault((item.rule, spot.path, spot.line), (item, spot))
        chosen = list(placed.values())[:_MOST_INLINE]
        comments = [_inline(item, spot) for item, spot in chosen if _marker(item) not in posted]
        if comments:
            body = f"parlint has {count(len(comments), 'new finding')} on the changed lines."
            review = {"commit_id": self._head, "event": "COMMENT", "body": body, "comments": comments}
            self._api.call("POST", f"{self._path}/reviews", review)
        return len(comments)


def _inline(item: Inline, spot: Spot) -> dict[str, Any]:
    last = spot.line + len(spot.source) - 1
    start = {"start_line": spot.line, "start_side": "RIGHT"} if last > spot.line else {}
    return {
        "path": spot.path,
        "body": f"{_marker(item)}\n{spot.body}",
        "line": last,
        "side": "RIGHT",
        **start,
    }
