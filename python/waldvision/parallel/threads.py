"""Spreads jobs over this process's threads."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain, islice
from typing import TypeVar

from waldvision import _core

T = TypeVar("T")
R = TypeVar("R")


def ordered_map(task: Callable[[T], R], jobs: Iterable[T]) -> Iterator[R]:
    """Like ``map``, with only a few jobs under way at a time, so that memory stays flat.

    The jobs divide the threads among them, so that nested work adds none.

    >>> list(ordered_map(abs, range(-3, 1)))
    [3, 2, 1, 0]
    """
    threads, later = _core.num_threads(), iter(jobs)
    busy = len(first := list(islice(later, threads)))
    jobs = chain(iter(first), later)
    del first
    if busy <= 1:
        # Unlike map, this does not end quietly if a task raises StopIteration.
        yield from (task(job) for job in jobs)
        return

    from concurrent.futures import Future, ThreadPoolExecutor

    pending: deque[Future[R]] = deque()
    pool = ThreadPoolExecutor(busy)
    try:
        for job in jobs:
            pending.append(pool.submit(_core.with_threads, threads // busy, partial(task, job)))
            if len(pending) > 2 * busy:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
