"""Spreads jobs over any ``concurrent.futures.Executor``.

A task and its model travel apart from the jobs. Dask installs them on each worker. With other
executors, a worker that lacks them says so, and that one call is repeated with them attached.
"""

import math
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Generic, Protocol, TypeVar

from waldvision.parallel.threads import ordered_map
from waldvision.parallel.worker import Call, Reply, Resident

T = TypeVar("T")
R = TypeVar("R")

#: A call takes about this long, which hides a scheduler's milliseconds.
_CALL_SECONDS = 0.15
#: A call takes in no more jobs once it has this many, or this many bytes of arrays.
_CALL_JOBS, _CALL_BYTES = 512, 2**22


@dataclass
class _Chunk:
    jobs: list[Any]
    arguments: Sequence[Any]
    future: Any
    reply: Reply | None = None


class Link(Protocol):
    """A way to workers."""

    def submit(self, call: Call) -> Any:
        """Returns a future."""

    def replies(self, futures: Sequence[Any]) -> dict[int, Reply]:
        """Wait for some of them. Only the first may raise, so that errors keep their order."""


@dataclass(frozen=True)
class _ExecutorLink:
    executor: Executor

    def submit(self, call: Call) -> Future[Reply]:
        return self.executor.submit(call)

    def replies(self, futures: Sequence[Future[Reply]]) -> dict[int, Reply]:
        usable = {
            index: future
            for index, future in enumerate(futures)
            if index == 0 or not (future.done() and future.exception())
        }
        done = wait(usable.values(), return_when=FIRST_COMPLETED).done
        return {
            index: future.result()
            for index, future in usable.items()
            if future in done and (index == 0 or not future.exception())
        }


class Remote(Generic[T, R]):
    """``task(jobs, *arguments)``, which gives a result for each job, as the workers run it."""

    def __init__(self, link: Link, resident: Resident) -> None:
        self._link, self._resident = link, resident
        self._threads: set[tuple[str, int, int]] = set()
        self._chunk_size = 1

    @property
    def _window(self) -> int:
        """Calls under way. An executor does not tell its size, so this grows as threads reply."""
        return 2 * len(self._threads) + 1

    def map(self, jobs: Iterable[T], *arguments: Any) -> Iterator[R]:
        """The results in order. ``arguments`` go with every call."""
        pending: deque[_Chunk] = deque()
        for chunk in self._chunks(jobs):
            pending.append(_Chunk(chunk, arguments, self._send(chunk, arguments, None)))
            while len(pending) >= self._window:
                yield from self._collect(pending)
        while pending:
            yield from self._collect(pending)

    def _chunks(self, jobs: Iterable[T]) -> Iterator[list[T]]:
        count = len(jobs) if isinstance(jobs, Sized) else math.inf
        chunk, size = [], 0
        for job in jobs:
            chunk.append(job)
            size += getattr(job, "nbytes", 0)
            # A short list is split so that every thread gets a part.
            most = min(self._chunk_size, count / max(len(self._threads), 2))
            if len(chunk) >= most or size >= _CALL_BYTES:
                yield chunk
                chunk, size = [], 0
        if chunk:
            yield chunk

    def _send(self, jobs: list[T], arguments: Sequence[Any], resident: Resident | None) -> Any:
        return self._link.submit(Call(self._resident.key, jobs, arguments, resident))

    def _collect(self, pending: deque[_Chunk]) -> Sequence[R]:
        while (reply := pending[0].reply) is None:
            waiting = [chunk for chunk in pending if chunk.reply is None]
            for index, arrived in self._link.replies([one.future for one in waiting]).items():
                chunk = waiting[index]
                if arrived.results is None:
                    chunk.future = self._send(chunk.jobs, chunk.arguments, self._resident)
                else:
                    chunk.reply = arrived
        pending.popleft()
        results, seconds, thread = reply
        assert results is not None
        self._threads.add(thread)
        fitting = len(results) * _CALL_SECONDS / max(seconds, 1e-6)
        self._chunk_size = max(1, int(min(fitting, 4 * self._chunk_size, _CALL_JOBS)))
        return results


class Workers(ExitStack):
    """An executor for the length of a ``with`` block, after which Dask's workers are cleared."""

    def __init__(self, executor: Executor | None) -> None:
        super().__init__()
        if not isinstance(executor, Executor | None):
            raise TypeError(
                "executor must be a concurrent.futures.Executor, such as a Dask client's "
                f"get_executor(), not {type(executor).__name__}"
            )
        self.executor = executor

    def install(self, task: Callable[..., Sequence[R]]) -> Remote[Any, R] | None:
        """None if there is no executor."""
        executor: Any = self.executor
        if executor is None:
            return None
        resident = Resident(task)
        if not type(executor).__module__.startswith("distributed."):
            return Remote(_ExecutorLink(executor), resident)

        from waldvision.parallel.dask import installed

        return Remote(self.enter_context(installed(executor, resident)), resident)

    def mapper(self, task: Callable[[T], R]) -> Callable[[Iterable[T]], Iterator[R]]:
        """Maps ``task`` over images or the like: on the executor, or else on local threads."""
        if (remote := self.install(partial(_each, task))) is None:
            return partial(ordered_map, task)
        return lambda jobs: remote.map(map(_anchored, jobs))


def spread(task: Callable[[T], R], jobs: Iterable[T], executor: Executor | None) -> Iterator[R]:
    """:meth:`Workers.mapper`, used once."""
    with Workers(executor) as workers:
        yield from workers.mapper(task)(jobs)


def _each(task: Callable[[T], R], jobs: Sequence[T]) -> list[R]:
    return [task(job) for job in jobs]


def _anchored(job: Any) -> Any:
    """With absolute paths, since a worker has a working folder of its own."""
    if isinstance(job, str | os.PathLike):
        return Path(job).absolute()
    return job.absolute() if hasattr(job, "absolute") else job
