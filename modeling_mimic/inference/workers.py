"""Spreading a stream of work over threads, in order and in bounded memory. The heavy steps release the GIL."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from itertools import repeat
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


def ahead(items: Iterator[Item], count: int, share: Callable[[Item], float]) -> Generator[Item, None, None]:
    """Fetch items in bursts whose shares add up to 1, which keeps each step's code in the processor's cache.

    With `count`, another thread fetches that many bursts before they are asked for.
    """

    def burst(_: None) -> tuple[list[Item], Exception | None]:
        fetched, filled = [], 0.0
        try:
            for item in items:
                fetched.append(item)
                if (filled := filled + share(item)) >= 1:
                    break
        except Exception as error:  # it is raised after the items that came before it
            return fetched, error
        return fetched, None

    with closing(in_order(burst, repeat(None), int(count > 0), count)) as bursts:
        for fetched, error in bursts:
            yield from fetched
            if error:
                raise error
            if not fetched:
                return
