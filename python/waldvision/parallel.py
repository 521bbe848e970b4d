"""Python work that mostly waits for the core or a decoder, spread over threads."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from waldvision.runtime import num_threads

T = TypeVar("T")
R = TypeVar("R")


def ordered_map(
    task: Callable[[T], R], jobs: Iterable[T], threads: int | None = None
) -> Iterator[R]:
    """Like ``map``, with only a few jobs under way at a time, so that memory stays flat.

    >>> list(ordered_map(abs, range(-3, 1)))
    [3, 2, 1, 0]
    """
    threads = threads or num_threads()
    if threads == 1:
        yield from map(task, jobs)
        return
    pending: deque[Future[R]] = deque()
    pool = ThreadPoolExecutor(threads)
    try:
        for job in jobs:
            pending.append(pool.submit(task, job))
            if len(pending) > 2 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
