"""Live following: the delay from a frame's last file to its results, and whether a long run slows or grows."""

import argparse
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from thermal_ablation.iceball.simulation.demo import simulate_demo
from thermal_ablation.io.images import write_volume
from thermal_ablation.thermometry.simulate import simulate_laser
from thermal_ablation.workflows.dose_result import Targets
from thermal_ablation.workflows.iceball import IceballMonitor
from thermal_ablation.workflows.live.iceball import start_iceball
from thermal_ablation.workflows.live.session import LiveSession
from thermal_ablation.workflows.live.thermometry import start_thermometry

sys.path.insert(0, str(Path(__file__).parents[1] / "Testing"))
from dicom_files import write_export


def resident_mb() -> float:
    """On Linux."""
    return int(Path("/proc/self/statm").read_text().split()[1]) * 4096 / 1e6


def delay_s(session: LiveSession, count: int) -> tuple[float, float]:
    """By the clock, and in CPU time, polling as `watch` does."""
    started_s = time.perf_counter(), time.process_time()
    session.poll()
    while session.item_count < count:
        time.sleep(0.03)
        session.poll()
    return time.perf_counter() - started_s[0], time.process_time() - started_s[1]


def thermometry(folder: Path, shape: tuple[int, int, int], frame_count: int) -> None:
    """The simulated frames run forwards and backwards, for as long as is asked."""
    case = simulate_laser(shape=shape, frame_count=16)
    (folder / "in").mkdir()
    before_mb = resident_mb()
    session = LiveSession(
        start_thermometry(folder / "out", folder / "in", [], Targets(case.tumor, [case.structure])).folder
    )
    delays_s, memory_mb = [], []
    for index in range(frame_count):
        chosen = [abs((index + 15) % 30 - 15)]
        phase, magnitude = (
            replace(each, frames=each.frames[chosen], times_s=np.zeros(1)) for each in (case.phase, case.magnitude)
        )
        write_export(folder / "in", phase, magnitude, start_s=3.0 * index, AcquisitionNumber=index + 1)
        delays_s.append(delay_s(session, index + 1 if index else 0))
        memory_mb.append(resident_mb() - before_mb)
    early, late = np.median(delays_s[10:40], axis=0), np.median(delays_s[-30:], axis=0)
    print(
        f"{shape}, {frame_count} frames: at first {early[0]:.2f} s ({early[1]:.3f} CPU), at last {late[0]:.2f} s "
        f"({late[1]:.3f} CPU); memory added {memory_mb[39]:.0f} MB, then {memory_mb[-1]:.0f} MB"
    )


def ice(folder: Path) -> None:
    demo = simulate_demo()
    (folder / "in").mkdir()
    monitor = IceballMonitor(demo.case.freeze.probes, demo.case.baseline, tumors=[demo.tumor], structures=[demo.colon])
    session, delays_s = LiveSession(start_iceball(folder / "out", folder / "in", [], monitor).folder), []
    for number, scan in enumerate(demo.case.scans, start=1):
        write_volume(folder / f"in/scan_{number}.nrrd", scan)
        delays_s.append(delay_s(session, number))
    print("An ice scan: {:.2f} s ({:.2f} CPU)".format(*np.median(delays_s, axis=0)))


RUNS = {
    "frame": lambda folder: thermometry(folder, (16, 256, 256), 40),
    "long": lambda folder: thermometry(folder, (16, 64, 64), 3600),
    "ice": ice,
}

if __name__ == "__main__":
    # One run to a process, so that none reuses memory that another has freed.
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", choices=RUNS)
    with tempfile.TemporaryDirectory() as scratch:
        RUNS[parser.parse_args().run](Path(scratch))
