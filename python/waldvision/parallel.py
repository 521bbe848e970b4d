"""Long jobs: spreading them over threads, and showing their progress."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TYPE_CHECKING, Any, TypeVar

from waldvision.runtime import num_threads

if TYPE_CHECKING:
    from tqdm import tqdm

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


def progress_bar(shown: bool | None, **options: Any) -> "tqdm[Any]":
    """A bar on stderr that appears once a job takes a while. ``None`` shows it on a terminal."""
    from tqdm import tqdm

    return tqdm(delay=0.5, leave=False, disable=None if shown is None else not shown, **options)
