"""Work in three steps: read nodes, compute, publish nodes."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from thermal_ablation.progress import Progress, no_progress


@dataclass(frozen=True)
class Job:
    """Whatever made the job has read the nodes. `compute` touches none, so it can run off the main thread.

    `publish` may return another job, which then follows.
    """

    compute: Callable[[Progress], Any]
    publish: Callable[[Any], object]

    def run(self, progress: Progress = no_progress) -> Any:
        """Compute and publish now, and return what the last job computed."""
        result = self.compute(progress)
        following = self.publish(result)
        return following.run(progress) if isinstance(following, Job) else result
