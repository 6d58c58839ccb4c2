"""Jobs that run while the window stays alive."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

import qt
import slicer

from thermal_ablation.errors import Cancelled
from thermal_ablation.scene.job import Job

_THREAD_NAME = "ThermalAblation job"


def wait_for_threads() -> None:
    """For cancelled jobs, before quitting: Slicer aborts if Python ends while one is inside a library."""
    for thread in threading.enumerate():
        if thread.name == _THREAD_NAME:
            thread.join(timeout=10)


class Runner:
    """One job at a time. `on_progress`, the job's `publish` and `on_end` are all called on the main thread."""

    def __init__(self, on_progress: Callable[[float, str], None]) -> None:
        self._on_progress = on_progress
        self._running: tuple[Job, Future[Any], Callable[[BaseException | None], None]] | None = None
        self._cancelled = threading.Event()
        self._latest = (0.0, "")
        self._timer = qt.QTimer()
        self._timer.timeout.connect(self._poll)

    @property
    def is_busy(self) -> bool:
        return self._running is not None

    def start(self, job: Job, on_end: Callable[[BaseException | None], None]) -> None:
        self.cancel()
        future: Future[Any] = Future()
        cancelled = self._cancelled = threading.Event()

        def progress(share: float, step: str) -> None:
            if cancelled.is_set():
                raise Cancelled
            self._latest = share, step

        def work() -> None:
            try:
                future.set_result(job.compute(progress))
            except BaseException as error:
                future.set_exception(error)

        self._running, self._latest = (job, future, on_end), (0.0, "")
        threading.Thread(target=work, name=_THREAD_NAME, daemon=True).start()
        self._timer.start(0)

    def cancel(self) -> None:
        """Nothing is published. The thread ends at its next report of progress."""
        if self._running:
            self._cancelled.set()
            self._end(Cancelled())

    def _poll(self) -> None:
        # Slicer holds Python's lock while it idles, so other threads run only while this one sleeps.
        time.sleep(0.01)
        if not self._running:
            return
        job, future, on_end = self._running
        if not future.done():
            self._on_progress(*self._latest)
            return
        self._timer.stop()
        try:
            with slicer.util.RenderBlocker():  # Otherwise the views are drawn again after each node.
                following = job.publish(future.result())
        except Exception as error:
            self._end(error)
            return
        if isinstance(following, Job):
            self._running = None
            self.start(following, on_end)
        else:
            self._end(None)

    def _end(self, error: BaseException | None) -> None:
        running, self._running = self._running, None
        self._timer.stop()
        if running:
            running[2](error)
