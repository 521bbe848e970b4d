"""Dask's own way to give every worker, present and future, one copy of a task."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from distributed import WorkerPlugin

from waldvision.parallel.worker import Resident


class _Holder(WorkerPlugin):
    def __init__(self, resident: Resident) -> None:
        self._resident = resident

    def setup(self, worker: Any) -> None:
        self._resident.settle()


@contextmanager
def installed(client: Any, resident: Resident) -> Iterator[None]:
    name = f"waldvision-{resident.key}"
    try:
        client.register_plugin(_Holder(resident), name)
        yield
    finally:
        if client.status == "running":
            client.unregister_worker_plugin(name)
