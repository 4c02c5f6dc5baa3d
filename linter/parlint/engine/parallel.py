"""Spreading files over cores."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

T = TypeVar("T")
R = TypeVar("R")

_FILES_PER_WORKER = 12  # fewer do not repay starting a process
_MOST_WORKERS = 8
_inherited: list[Any] = []  # the job, which forked workers see without pickling


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def _run(indexes: range) -> list[Any]:
    work, items = _inherited
    return [work(items[index]) for index in indexes]


def map_in_order(work: Callable[[T], R], items: Sequence[T], lost: Callable[[T], R]) -> Iterator[R]:
    """`work` on every item. `lost` gives the result for an item that kills its process."""
    workers = min(_cores(), _MOST_WORKERS, len(items) // _FILES_PER_WORKER)
    if workers < 2 or not hasattr(os, "fork"):
        yield from map(work, items)
        return

    from concurrent.futures.process import BrokenProcessPool

    yield work(items[0])  # loads the libraries once, for every worker
    _inherited[:] = [work, items]
    done, size = 1, max(4, min(32, len(items) // (8 * workers)))
    while done < len(items):
        try:
            for result in _pooled(range(done, len(items)), size, workers):
                done += 1
                yield result
        except BrokenProcessPool:
            for index in range(done, min(done + size * workers, len(items))):
                try:
                    yield from _pooled(range(index, index + 1), 1, 1)
                except BrokenProcessPool:
                    yield lost(items[index])
                done += 1


def _pooled(indexes: range, size: int, workers: int) -> Iterator[Any]:
    import signal
    from concurrent.futures import ProcessPoolExecutor
    from multiprocessing import get_context

    # On Ctrl-C the workers end at once, and without a traceback.
    pool = ProcessPoolExecutor(workers, get_context("fork"), signal.signal, (signal.SIGINT, signal.SIG_DFL))
    try:
        for results in pool.map(_run, [indexes[at : at + size] for at in range(0, len(indexes), size)]):
            yield from results
    finally:
        pool.shutdown(cancel_futures=True)
