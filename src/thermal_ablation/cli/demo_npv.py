"""`demo npv`."""

import argparse
from dataclasses import replace
from pathlib import Path

from thermal_ablation.cli.npv_predict import write_prediction
from thermal_ablation.io.npv.cohort import write_cohort
from thermal_ablation.io.npv.model_file import MODEL_FILE, write_model
from thermal_ablation.npv.simulate import simulate_cohort
from thermal_ablation.progress import Progress, part_of
from thermal_ablation.report import Report
from thermal_ablation.workflows.npv import demo
from thermal_ablation.workflows.npv.predict import predict


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """The demo has no options."""


def run(arguments: argparse.Namespace, folder: Path, progress: Progress) -> Report:
    progress(0, "Simulating")
    cases, new = simulate_cohort(demo.SUBJECTS), demo.new_case()
    write_cohort(folder / "cohort.csv", cases)
    write_cohort(folder / "new_case.csv", [new])
    training = demo.train_on(cases, part_of(progress, 0.1, 0.9))
    write_model(folder / MODEL_FILE, training.model)
    prediction = predict(new, training.model)
    write_prediction(folder, prediction)
    trained, predicted = training.report(), prediction.report(prediction.assess(new.tumor, settings=demo.MARGINS))
    numbers = [*predicted.answer.numbers, *trained.answer.numbers[:-1]]
    return replace(
        predicted,
        answer=replace(predicted.answer, numbers=numbers),
        values={**trained.values, **predicted.values},
        pictures=[*predicted.pictures, *trained.pictures],
        tables=trained.tables,
    )
