"""Spreading a stream of work over threads, in order and in bounded memory. The heavy steps release the GIL."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from itertools import repeat, takewhile
from typing import TypeVar

_MOST_WORKERS = 8
Item = TypeVar("Item")
Outcome = TypeVar("Outcome")


def default_workers() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, _MOST_WORKERS)


def in_order(
    work: Callable[[Item], Outcome], items: Iterable[Item], threads: int, waiting: int
) -> Generator[Outcome, None, None]:
    """As `map`, on `threads` threads beside the caller's, with at most `waiting` items begun and not yet taken."""
    if not threads:
        yield from map(work, items)
        return
    pool = ThreadPoolExecutor(threads)
    try:
        begun: deque[Future[Outcome]] = deque()
        for item in items:
            begun.append(pool.submit(work, item))
            while begun and (len(begun) > waiting or begun[0].done()):
                yield begun.popleft().result()
        while begun:
            yield begun.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def ahead(items: Iterator[Item], count: int) -> Generator[Item, None, None]:
    """Let another thread fetch up to `count` items before they are asked for."""
    with closing(in_order(lambda source: next(source, None), repeat(items), int(count > 0), count)) as fetched:
        yield from takewhile(lambda item: item is not None, fetched)  # type: ignore[misc]
