"""Every feature through Python, the command line and, if Slicer is on the path, its panel. Times are CPU seconds."""

import argparse
import contextlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import interface_cases as cases
from timing import best_cpu_s

from thermal_ablation.iceball.detection.find import find_probes
from thermal_ablation.iceball.settings import IceballSettings
from thermal_ablation.io.dose_cohort import DoseCohort
from thermal_ablation.io.images import read_volume
from thermal_ablation.io.masks import read_mask
from thermal_ablation.io.microwave.setup_file import read_setup
from thermal_ablation.io.npv.cohort import read_cohort
from thermal_ablation.io.npv.model_file import read_model
from thermal_ablation.io.phase_series import read_phase
from thermal_ablation.io.probes import read_probes
from thermal_ablation.progress import no_progress
from thermal_ablation.registration import register
from thermal_ablation.workflows.assessment import assess
from thermal_ablation.workflows.dose import compute_dose
from thermal_ablation.workflows.dose_fit import fit_dose_models
from thermal_ablation.workflows.dose_result import Targets
from thermal_ablation.workflows.iceball import IceballMonitor, segment_procedure
from thermal_ablation.workflows.microwave.files import read_sweeps
from thermal_ablation.workflows.microwave.monitor import monitor_sweeps
from thermal_ablation.workflows.npv.predict import predict
from thermal_ablation.workflows.thermometry import compute_temperature

HERE = Path(__file__).resolve().parent


def dose() -> object:
    (plane,) = read_phase("dicom")
    measured = compute_temperature(plane.phase, plane.magnitude, plane.settings)
    return compute_dose(measured.temperature, targets=Targets(read_mask("tumor.nii.gz"))).answer


def iceball() -> object:
    given = read_probes("probes.mrk.json"), read_volume("baseline.nii.gz"), IceballSettings(probe_type="IceRod")
    monitor = IceballMonitor(*given, tumors=[read_mask("tumor.nii.gz")])
    return segment_procedure(monitor, list(map(read_volume, sorted(Path().glob("scan*")))), [3, 6, 9, 12, 15]).answer


def npv() -> object:
    (case,) = read_cohort("case.csv")
    return predict(case, read_model(cases.MODEL_FILE)).assess(case.tumor).answer


def microwave() -> object:
    setup = read_setup(Path(cases.SETUP_FILE))
    return monitor_sweeps(setup, *read_sweeps(setup, [], [Path("sweeps")], no_progress))


IN_PYTHON = {
    "dose": dose,
    "margin": lambda: assess(read_mask("tumor.nii.gz"), read_mask("zone.nii.gz")).answer,
    "fit": lambda: fit_dose_models(DoseCohort("cohort.csv")).answer,
    "probes": lambda: find_probes(read_volume("baseline.nii.gz"), 3),
    "iceball": iceball,
    "register": lambda: register(read_volume("after.nii.gz"), read_volume("before.nii.gz")),
    "npv": npv,
    "microwave": microwave,
}


def command_s(words: str) -> float:
    before = os.times()
    subprocess.run([sys.executable, "-m", "thermal_ablation", *words.split()], check=True, capture_output=True)
    return sum(os.times()[2:4]) - sum(before[2:4])


def panel_times(feature: str) -> str:
    if not shutil.which("Slicer"):
        return "no Slicer"
    modules = [path.parent for path in HERE.parent.glob("*/CMakeLists.txt") if path.parent.name != "src"]
    options = ["--no-splash", "--testing", "--additional-module-paths", *modules, "--python-script"]
    run = subprocess.run(["Slicer", *options, HERE / "interfaces_panel.py", feature], capture_output=True, text=True)
    if run.returncode:
        sys.exit(run.stdout + run.stderr)
    return "{:.1f} ({:.1f})".format(*json.loads(Path("panel.json").read_text()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("features", nargs="*", default=["demos", *IN_PYTHON])
    chosen = parser.parse_args().features
    for write, sizes in cases.SIZES.items():
        for size in sizes if write.__name__ in chosen else ():
            with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
                commands_s = sum(command_s(f"{words} --out out") for words in write(Path(scratch), size))
                python_s, panel = best_cpu_s(IN_PYTHON[write.__name__], 2)[0], panel_times(write.__name__)
            print(
                f"{write.__name__} {size}: Python {python_s:.2f}, command {commands_s:.1f}, panel {panel}", flush=True
            )
    if "demos" in chosen:
        with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
            for words in ("--help", *(f"demo {name} --out {name}" for name in ("dose", "iceball", "npv", "mwi"))):
                print(f"{words}: {command_s(words):.2f}", flush=True)


if __name__ == "__main__":
    main()
