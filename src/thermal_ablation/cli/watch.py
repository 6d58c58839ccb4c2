"""`watch thermometry|iceball|mwi FOLDER` and `watch resume`"""

import argparse
import contextlib
import signal
import sys
import threading
import time
from pathlib import Path

from thermal_ablation.cli import dose, iceball, thermometry
from thermal_ablation.cli.flags import add_settings, settings_from
from thermal_ablation.io.masks import read_mask
from thermal_ablation.microwave.settings import MonitorSettings
from thermal_ablation.progress import Progress
from thermal_ablation.report import Report
from thermal_ablation.thermometry.settings import ThermometrySettings
from thermal_ablation.workflows.dose import DoseSettings
from thermal_ablation.workflows.live.iceball import ScanTiming, start_iceball
from thermal_ablation.workflows.live.session import LiveSession, LiveSettings
from thermal_ablation.workflows.live.thermometry import HeatLimits, start_thermometry

_POLL_S = 0.03


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Enter acknowledges the alarms. Ctrl-C ends the procedure and writes its results."
    kinds = parser.add_subparsers(dest="kind", required=True)
    heat, ice, microwave = (kinds.add_parser(name, help=f"follow {name}") for name in ("thermometry", "iceball", "mwi"))
    resume = kinds.add_parser("resume", help="go on with the procedure in --out")
    for kind in (heat, ice, microwave):
        kind.add_argument("source", type=Path, metavar="FOLDER", help="where the files arrive; it is only read")
        add_settings(kind, LiveSettings)
    thermometry.add_masks(heat)
    dose.add_targets(heat)
    heat.add_argument("--points", type=Path, metavar="F.mrk.json", help="more places to which the limits apply")
    for group in (HeatLimits, ThermometrySettings, DoseSettings):
        add_settings(heat, group)
    iceball.add_monitor_arguments(ice)
    add_settings(ice, ScanTiming)
    microwave.add_argument("--setup", type=Path, required=True, help="the file from 'mwi prepare', or its folder")
    add_settings(microwave, MonitorSettings)
    for kind in (heat, ice, microwave, resume):
        kind.add_argument(
            "--out", type=Path, required=True, metavar="DIR", help="folder for the journal and the results"
        )
        kind.add_argument("--exit-when-idle-s", type=float, metavar="S", help="end after this long without new data")


def run(arguments: argparse.Namespace, folder: Path, progress: Progress) -> Report:
    if arguments.kind != "resume":
        {"thermometry": _start_heat, "iceball": _start_ice, "mwi": _start_microwave}[arguments.kind](arguments)
    session = LiveSession(arguments.out)
    if sys.stdin and sys.stdin.isatty():
        threading.Thread(target=_acknowledge_on_enter, args=(session,), daemon=True).start()
    # Ending between two frames leaves a whole state to report on.
    is_ending = threading.Event()
    with contextlib.ExitStack() as restore:
        for number in (signal.SIGINT, signal.SIGTERM):
            restore.callback(signal.signal, number, signal.signal(number, lambda *_: is_ending.set()))
        _follow(session, arguments.exit_when_idle_s, is_ending)
    return session.finish(folder)


def _follow(session: LiveSession, exit_when_idle_s: float | None, is_ending: threading.Event) -> None:
    announced: set[object] = set()
    busy_at_s = time.monotonic()
    while not is_ending.is_set():
        if session.poll():
            print(f"{session.time_s:8.1f} s  {session.answer.headline}", flush=True)
            busy_at_s = time.monotonic()
        for alarm in set(session.events.unacknowledged) - announced:
            print(f"\aALARM {alarm.raised_at}: {alarm.message}", flush=True)
            announced.add(alarm)
        if not session.is_caught_up:
            busy_at_s = time.monotonic()
        elif session.is_stopped or (exit_when_idle_s is not None and time.monotonic() - busy_at_s >= exit_when_idle_s):
            return
        time.sleep(_POLL_S)


def _acknowledge_on_enter(session: LiveSession) -> None:
    for _ in sys.stdin:
        session.events.acknowledge(session.events.unacknowledged, session.time_s)


def _start_heat(arguments: argparse.Namespace) -> None:
    from thermal_ablation.io.markups import read_markups

    markups = read_markups(arguments.points) if arguments.points else []
    points = [pair for markup in markups for pair in zip(markup.labels, markup.points_ras, strict=True)]
    start_thermometry(
        arguments.out,
        arguments.source,
        [settings_from(arguments, group) for group in (LiveSettings, HeatLimits, ThermometrySettings, DoseSettings)],
        dose.targets_from(arguments),
        reference=read_mask(arguments.reference) if arguments.reference else None,
        fat=read_mask(arguments.fat) if arguments.fat else None,
        points_ras={f"{number}: {label}": point for number, (label, point) in enumerate(points, start=1)},
    )


def _start_ice(arguments: argparse.Namespace) -> None:
    from thermal_ablation.io.dicom.volume import DicomScan, read_dicom_scan
    from thermal_ablation.io.images import read_volume

    path = arguments.baseline
    scan = read_dicom_scan(path) if path and path.is_dir() else DicomScan(path and read_volume(path), None, "")
    settings = [settings_from(arguments, group) for group in (LiveSettings, ScanTiming)]
    start_iceball(
        arguments.out,
        arguments.source,
        settings,
        iceball.monitor_from(arguments, scan.volume),
        scan.time_s,
        scan.patient_key,
    )


def _start_microwave(arguments: argparse.Namespace) -> None:
    from thermal_ablation.io.microwave.setup_file import read_setup
    from thermal_ablation.workflows.live.microwave import start_microwave

    settings = [settings_from(arguments, group) for group in (LiveSettings, MonitorSettings)]
    start_microwave(arguments.out, arguments.source, settings, read_setup(arguments.setup))
