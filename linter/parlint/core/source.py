"""The text of one file, however it was saved."""

from __future__ import annotations

import codecs
import re
from bisect import bisect_right
from collections.abc import Iterable
from functools import cached_property

from parlint.core.errors import InputError
from parlint.core.span import Edit, Span

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
_NEWLINE = re.compile(r"\r\n|\r|\n")


def _detect(data: bytes) -> tuple[bytes, str]:
    """The byte order mark and the encoding. UTF-16 without a mark shows in the zero half of ASCII."""
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return mark, encoding
    if data[1:4:2] == b"\0\0":
        return b"", "utf-16-le"
    if data[0:3:2] == b"\0\0":
        return b"", "utf-16-be"
    return b"", "utf-8"


def _line_starts(text: str) -> list[int]:
    return [0, *(match.end() for match in _NEWLINE.finditer(text))]


class Source:
    """Decoded text without a byte order mark, in which every line ends in a bare line feed."""

    def __init__(self, path: str, data: bytes) -> None:
        self.path = path
        self._mark, self._encoding = _detect(data)
        body = data[len(self._mark) :]
        try:
            self._saved = body.decode(self._encoding)
        except UnicodeDecodeError:
            if self._encoding != "utf-8":
                raise InputError(f"the file is not valid {self._encoding.upper()}", Span(path)) from None
            # A legacy code page. Settings are ASCII, and Latin-1 writes every other byte back as it was.
            self._encoding = "latin-1"
            self._saved = body.decode(self._encoding)
        self.text = _NEWLINE.sub("\n", self._saved) if "\r" in self._saved else self._saved

    @cached_property
    def _starts(self) -> list[int]:
        return _line_starts(self.text)

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    def line(self, number: int) -> str:
        return self.lines[number - 1] if 1 <= number <= len(self.lines) else ""

    def span(self, start: int, end: int) -> Span:
        """The span between two offsets into `text`."""
        first, last = bisect_right(self._starts, start), bisect_right(self._starts, end)
        return Span(
            self.path, first, start - self._starts[first - 1] + 1, last, end - self._starts[last - 1] + 1
        )

    def slice(self, span: Span) -> str:
        return self.text[slice(*_offsets(self._starts, span))]

    def edited(self, edits: Iterable[Edit]) -> bytes:
        """The file's bytes after edits that do not overlap. Every other byte stays as it was saved."""
        text, starts = self._saved, _line_starts(self._saved)
        newline = match.group() if (match := _NEWLINE.search(text)) else "\n"
        for edit in sorted(edits, reverse=True):
            start, end = _offsets(starts, edit.span)
            text = text[:start] + edit.text.replace("\n", newline) + text[end:]
        return self._mark + text.encode(self._encoding)


def _offsets(starts: list[int], span: Span) -> tuple[int, int]:
    return starts[span.line - 1] + span.column - 1, starts[span.end_line - 1] + span.end_column - 1
