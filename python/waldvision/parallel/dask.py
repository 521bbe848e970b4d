"""Dask's own ways to give every worker one copy of a task, and to repeat work that is lost."""

from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from typing import Any

from distributed import KilledWorker, WorkerPlugin
from distributed.client import ClosedClientError

from waldvision.parallel.worker import Call, Reply, Resident


class _Holder(WorkerPlugin):
    def __init__(self, resident: Resident) -> None:
        self._resident = resident

    def setup(self, worker: Any) -> None:
        self._resident.settle()


@contextmanager
def _plain_errors() -> Iterator[None]:
    try:
        yield
    except (CancelledError, ClosedClientError) as error:
        raise ConnectionError("the Dask cluster was closed or restarted during the run") from error
    except KilledWorker as error:
        raise ChildProcessError(
            "one job killed several Dask workers in turn; they may have too little memory"
        ) from error


class DaskLink:
    """Goes to the executor's client, since its own futures fail if a result's worker leaves."""

    def __init__(self, executor: Any) -> None:
        self._client, self._options = executor._client, {**executor._kwargs, "pure": False}

    def submit(self, call: Call) -> Any:
        with _plain_errors():
            return self._client.submit(call, **self._options)

    def replies(self, futures: Sequence[Any]) -> dict[int, Reply]:
        with _plain_errors():
            return {0: futures[0].result()}


@contextmanager
def installed(executor: Any, resident: Resident) -> Iterator[DaskLink]:
    """Workers that join later get the task too."""
    client, name = executor._client, f"waldvision-{resident.key}"
    try:
        client.register_plugin(_Holder(resident), name)
        yield DaskLink(executor)
    finally:
        # If it never arrived, or the cluster is gone, the first error is the one to show.
        with suppress(Exception):
            if client.status == "running":
                client.unregister_worker_plugin(name)
