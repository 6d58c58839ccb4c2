"""`mwi evaluate`"""

import argparse
from pathlib import Path

from thermal_ablation.cli.flags import add_settings, settings_from
from thermal_ablation.microwave.settings import EvaluationSettings
from thermal_ablation.progress import Progress
from thermal_ablation.report import Report
from thermal_ablation.workflows.microwave.evaluate import evaluate


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_settings(parser, EvaluationSettings)


def run(arguments: argparse.Namespace, folder: Path, progress: Progress) -> Report:
    return evaluate(settings_from(arguments, EvaluationSettings), progress).report()
