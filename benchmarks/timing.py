"""CPU time, which other work on the machine bends less than it does the clock's."""

import time
from collections.abc import Callable
from typing import Any


def best_cpu_s(work: Callable[[], Any], repeats: int = 3) -> tuple[float, Any]:
    """The least of several runs, and the last result."""
    times_s = []
    for _ in range(repeats):
        started_s = time.process_time()
        result = work()
        times_s.append(time.process_time() - started_s)
    return min(times_s), result
