"""Where folds run: in this process, in local worker processes, or on a Dask cluster."""

import logging
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from typing import Any, Protocol

from thermal_ablation.errors import InputError
from thermal_ablation.settings import Settings, setting

_POLL_S = 0.25
_CONNECT_S = 15
_MOST_DEFAULT_WORKERS = 8


@dataclass(frozen=True)
class ClusterSettings(Settings):
    workers: int | None = setting(
        None,
        "Worker processes",
        "Folds that train at once on this computer; 0 trains without Dask. Automatic: one for a GPU, or for each core.",
        minimum=0,
        maximum=256,
        advanced=True,
    )
    scheduler: str = setting(
        "", "Dask scheduler", "Address of a cluster to train on. The images are sent to its workers.", advanced=True
    )


class Task(Protocol):
    def done(self) -> bool: ...

    def result(self) -> Any: ...


class Workers:
    """Runs each task at once, in this process."""

    slots = 1
    turn_s = 2.0
    """How long a fold trains before it reports back and is saved."""

    def share(self, value: Any) -> Any:
        """A stand-in for a large value that many tasks will take."""
        return value

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Task:
        return _Finished(function(*arguments))

    def wait(self, tasks: Collection[Task]) -> None:
        """Until one is done, or for a moment."""


@dataclass(frozen=True, eq=False)
class _Finished:
    value: Any

    def done(self) -> bool:
        return True

    def result(self) -> Any:
        return self.value


class _DaskWorkers(Workers):
    turn_s = 10.0

    def __init__(self, client: Any) -> None:
        self._client = client

    @property
    def slots(self) -> int:  # type: ignore[override]
        return max(len(self._client.nthreads()), 1)

    def share(self, value: Any) -> Any:
        # Unlike scattered data, a task's result is made again when the worker that held it is lost.
        return self._client.submit(_unwrap, _Finished(value), pure=False)

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Task:
        return self._client.submit(function, *arguments, pure=False)

    def wait(self, tasks: Collection[Task]) -> None:
        from distributed import wait

        with self._client.as_current(), suppress(TimeoutError):
            wait(list(tasks), timeout=_POLL_S, return_when="FIRST_COMPLETED")


def _unwrap(wrapped: _Finished) -> Any:
    return wrapped.value


@contextmanager
def open_workers(settings: ClusterSettings, folds: int) -> Iterator[Workers]:
    if settings.workers == 0 and not settings.scheduler:
        yield Workers()
        return
    import dask
    from distributed import Client, KilledWorker
    from distributed.client import FutureCancelledError

    with ExitStack() as stack:
        stack.enter_context(dask.config.set({"distributed.admin.large-graph-warning-threshold": "100GB"}))
        try:
            address = settings.scheduler or stack.enter_context(_local_cluster(settings.workers, folds))
            client = stack.enter_context(Client(address, timeout=_CONNECT_S, set_as_default=False))
        except (OSError, ValueError) as error:
            raise InputError(
                f"Cannot reach the Dask scheduler: {error}. Check --scheduler, or use --workers 0."
            ) from error
        try:
            yield _DaskWorkers(client)
        except (KilledWorker, FutureCancelledError) as error:
            raise InputError(
                "The workers keep dying, perhaps for lack of memory, or the scheduler is gone. "
                "The work so far is kept: run this again, with fewer --workers."
            ) from error


def _local_cluster(workers: int | None, folds: int) -> Any:
    import dask
    import torch
    from dask.system import CPU_COUNT
    from distributed import LocalCluster

    count = min(workers or (1 if torch.cuda.is_available() else min(CPU_COUNT, _MOST_DEFAULT_WORKERS)), folds)
    threads = max(CPU_COUNT // count, 1)
    # Dask's default hands freed memory back at once, which makes every large tensor cost page faults.
    environment = {"OMP_NUM_THREADS": threads, "MKL_NUM_THREADS": threads, "MALLOC_TRIM_THRESHOLD_": None}
    with dask.config.set({"distributed.nanny.pre-spawn-environ": environment}):
        return LocalCluster(
            n_workers=count,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            # Even without a dashboard the scheduler serves status pages, by default on a fixed port.
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
            memory_limit=0,
            silence_logs=logging.CRITICAL,
        )
