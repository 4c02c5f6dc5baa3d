"""Limits on input, all far above real files. docs/supported-files.md lists them."""

from __future__ import annotations

from parlint.core.errors import InputError
from parlint.core.span import Span

FILE_BYTES = 1 << 20
PIPE_BYTES = 2 << 30
NESTING = 80
INHERITANCE_DEPTH = 32
STRING_LENGTH = 1 << 20
SEQUENCE_LENGTH = 100_000
INTEGER = 1 << 63
LAYERS = 10_000
SIZE = 1 << 40  # any other size, such as a width or a batch
GPUS = 1 << 24
LOG_LINE = 1 << 17  # characters; a longer line is read in pieces
GZIP_BYTES = 4 << 30  # what a compressed log may expand to
GZIP_RATIO = 500


class Budget:
    """A bound on work that input controls, such as nodes visited or statements run."""

    def __init__(self, limit: int, what: str, span: Span) -> None:
        self.left = self._limit = limit
        self._what = what
        self._span = span

    def spend(self, amount: int = 1) -> None:
        self.left -= amount
        if self.left < 0:
            raise InputError(f"it takes more than {self._limit:,} {self._what}", self._span)
