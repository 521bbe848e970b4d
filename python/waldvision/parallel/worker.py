"""What runs in an executor's workers, which keep a task and its model between calls."""

import os
import platform
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

from waldvision import _core


class Resident:
    """A task with all that it needs. Any process that holds one finds it by its key."""

    def __init__(self, task: Callable[..., Sequence[Any]]) -> None:
        self.key, self.task = os.urandom(16).hex(), task
        self.settle()

    def settle(self) -> None:
        _RESIDENTS[self.key] = self


_RESIDENTS: WeakValueDictionary[str, Resident] = WeakValueDictionary()
#: A plain executor cannot tell its workers that a job is over, so they keep the last few tasks.
_RECENT: deque[Resident] = deque(maxlen=3)


class Reply(NamedTuple):
    #: None if the worker lacks the task.
    results: Sequence[Any] | None
    seconds: float
    thread: tuple[str, int, int]


class Call:
    """Some jobs for a resident. It is no data class, as Dask would search through those."""

    def __init__(
        self, key: str, jobs: Sequence[Any], arguments: Sequence[Any], resident: Resident | None
    ) -> None:
        self._key, self._jobs, self._arguments, self._resident = key, jobs, arguments, resident

    def __call__(self) -> Reply:
        thread = platform.node(), os.getpid(), threading.get_ident()
        if (resident := _RESIDENTS.get(self._key)) is None:
            if (resident := self._resident) is None:
                return Reply(None, 0, thread)
            resident.settle()
            _RECENT.append(resident)
        task, start = resident.task, time.perf_counter()
        # The executor decides how many calls run at once, so each keeps to one thread.
        results = _core.with_threads(1, lambda: task(self._jobs, *self._arguments))
        return Reply(results, time.perf_counter() - start, thread)
