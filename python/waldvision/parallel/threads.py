"""Spreads jobs over this process's threads."""

import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from typing import Any, TypeVar

from waldvision import _core

T = TypeVar("T")
R = TypeVar("R")

#: Quick jobs go to a thread in runs of about this long, since each hand-over fights for the GIL.
_RUN_SECONDS, _RUN_JOBS = 0.01, 16


@dataclass
class _Run:
    """Some jobs, their results, and the error that ended them, be it a job's or the source's."""

    jobs: list[Any] = field(default_factory=list)
    results: list[Any] = field(default_factory=list)
    error: Exception | None = None
    seconds: float = 0.0

    @classmethod
    def take(cls, jobs: Iterator[Any], count: int) -> "_Run":
        run = cls()
        try:
            for job in islice(jobs, count):
                run.jobs.append(job)
        except Exception as error:
            run.error = error
        return run

    def work(self, task: Callable[[Any], Any]) -> None:
        start = time.perf_counter()
        try:
            for job in self.jobs:
                self.results.append(task(job))
        except Exception as error:
            self.error = error
        self.seconds = time.perf_counter() - start


def ordered_map(task: Callable[[T], R], jobs: Iterable[T]) -> Iterator[R]:
    """Like ``map``, with only a few jobs under way at a time, so that memory stays flat.

    The jobs divide the threads among them, so that nested work adds none.

    >>> list(ordered_map(abs, range(-3, 1)))
    [3, 2, 1, 0]
    """
    threads, later = _core.num_threads(), iter(jobs)
    waiting = deque[_Run]()
    while len(waiting) < threads and ((run := _Run.take(later, 1)).jobs or run.error):
        waiting.append(run)
    if (busy := len(waiting)) <= 1:
        for run in waiting:
            # Unlike map, this does not end quietly if a task raises StopIteration.
            yield from (task(job) for job in run.jobs)
            if run.error:
                raise run.error
        yield from (task(job) for job in later)
        return

    from concurrent.futures import Future, ThreadPoolExecutor

    pending, length = deque[tuple[_Run, Future[None]]](), 1
    pool = ThreadPoolExecutor(busy)
    try:
        while True:
            while len(pending) <= 2 * busy:
                run = waiting.popleft() if waiting else _Run.take(later, length)
                if not (run.jobs or run.error):
                    break
                work = partial(run.work, task)
                pending.append((run, pool.submit(_core.with_threads, threads // busy, work)))
            if not pending:
                return
            pending[0][1].result()
            run = pending.popleft()[0]
            yield from run.results
            if run.error:
                raise run.error
            fitting = len(run.jobs) * _RUN_SECONDS / max(run.seconds, 1e-6)
            length = max(1, int(min(fitting, 2 * length, _RUN_JOBS)))
    finally:
        # Threads stop after the job at hand.
        for run, _ in pending:
            run.jobs.clear()
        pool.shutdown(cancel_futures=True)
