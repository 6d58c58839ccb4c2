"""`mwi simulate`"""

import argparse
from pathlib import Path

from thermal_ablation.cli.flags import add_settings, settings_from
from thermal_ablation.errors import InputError
from thermal_ablation.io.microwave.setup_file import SETUP_FILE, read_setup, write_setup
from thermal_ablation.microwave.phantom import neck_phantom
from thermal_ablation.microwave.settings import TreatmentSettings
from thermal_ablation.microwave.treatment import simulate_treatment
from thermal_ablation.progress import Progress
from thermal_ablation.report import Answer, Number, Report
from thermal_ablation.report.curves import curve_picture
from thermal_ablation.report.microwave.anatomy import anatomy_picture
from thermal_ablation.workflows.microwave.files import write_treatment


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("setup", type=Path, nargs="?", help="from 'mwi prepare'; without it, the neck phantom")
    add_settings(parser, TreatmentSettings)


def run(arguments: argparse.Namespace, folder: Path, progress: Progress) -> Report:
    settings = settings_from(arguments, TreatmentSettings)
    setup = read_setup(arguments.setup) if arguments.setup else neck_phantom()
    treatment = simulate_treatment(setup, settings, progress)
    if stale := sorted((arguments.out / "sweeps").glob("sweep_*"))[settings.sweeps :]:
        raise InputError(
            f"{stale[0]} is from a longer simulation, and would pass for part of this one. Use a new --out."
        )
    write_setup(folder / SETUP_FILE, setup)
    write_treatment(folder, setup, treatment)
    rises_c = dict(zip((region.name for region in setup.regions), treatment.rises_c.T, strict=True))
    numbers = [Number(f"{name}, last rise", course[-1], "°C") for name, course in rises_c.items()]
    answer = Answer(f"Simulated a baseline and {settings.sweeps} sweeps, in the folder 'sweeps'.", numbers=numbers)
    pictures = [
        curve_picture("The true rises.", [sweep.time_s for sweep in treatment.sweeps], rises_c, "°C"),
        anatomy_picture("The planned slice. The simulated patient departs from it.", setup),
    ]
    return Report("Simulated sweeps", answer, {"true_rise_c": rises_c}, pictures, settings=[setup.settings, settings])
