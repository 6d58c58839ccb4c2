"""Leave-one-subject-out scores: on real ablations, and the paper's comparisons on a simulated cohort.

    python benchmarks/npv_study.py real comparisons choices presets margins default_margins [--keep FOLDER]

`real` needs THERMAL_ABLATION_DATA. With --keep, finished folds are stored and not trained again.
"""

import argparse
import os
import time
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import torch
from scipy.spatial.transform import Rotation

from thermal_ablation.io.npv.cohort import read_cohort
from thermal_ablation.measure.margin import measure_margin
from thermal_ablation.npv import PRESETS, TrainingSettings
from thermal_ablation.npv.preparation import prepare_reference
from thermal_ablation.npv.simulate import simulate_cohort
from thermal_ablation.npv.statistics import compare_models
from thermal_ablation.registration.lattice import shift_by
from thermal_ablation.workflows.npv.cluster import ClusterSettings
from thermal_ablation.workflows.npv.evaluate import evaluate
from thermal_ablation.workflows.npv.predict import predict
from thermal_ablation.workflows.npv.train import train

SMALL = TrainingSettings(
    voxel_mm=2.0, patch_voxels=16, batch_size=2, epochs=5, final_epochs=5, steps_per_epoch=10, patience=3
)
# The paper's network and recipe, with its matrix and crop scaled by 0.4, and 300 steps for its 15,000.
SHORT_PAPER = replace(PRESETS["paper"], matrix_voxels=40, patch_voxels=32, epochs=60)
PAPERS_CHOICES = {
    "cross-entropy alone": {"loss": "bce"},
    "min-max scaling": {"scaling": "min_max"},
    "uniform sampling": {"sampling": "uniform"},
    "accuracy-gap stopping": {"stopping": "accuracy_gap"},
}


def run(cases, settings, keep, compare=()):
    start = time.process_time()
    evaluation = evaluate(cases, settings, compare=compare, cluster=ClusterSettings(workers=0), checkpoints=keep)
    print(f"({time.process_time() - start:.0f} CPU seconds)", flush=True)
    return evaluation


def figures(score):
    return ", ".join(f"{name} {value:.3f}" for name, value in asdict(score).items() if value is not None)


def show(title, trials):
    print(f"== {title}")
    dice = {name: [score.dice for score in trial.held_out.values()] for name, trial in trials.items()}
    for name, trial in trials.items():
        print(f"{name}: {figures(trial.test)}; training Dice {trial.training.dice:.3f}")
        print("  Dice by subject:", *(f"{each:.3f}" for each in dice[name]))
    for name, score in trial.baseline_means.items():
        print(f"{name}: {figures(score)}")
    tests = compare_models(dice)
    print(tests.anova, *tests.pairs, sep="\n", flush=True)


def real(keep):
    cases = read_cohort(Path(os.environ["THERMAL_ABLATION_DATA"]) / "mrgfus_rabbit_utah" / "cohort.csv")
    show("five rabbits", {f"seed {seed}": run(cases, TrainingSettings(seed=seed), keep).main for seed in range(3)})


def comparisons(keep):
    for name, trials in run(
        simulate_cohort(12), SMALL, keep, ["inputs", "augmentations", "networks"]
    ).comparisons.items():
        show(name, trials)


def choices(keep):
    cases, changes = simulate_cohort(12), {"default": {}, **PAPERS_CHOICES}
    show("choices", {name: run(cases, replace(SMALL, **change), keep).main for name, change in changes.items()})


def presets(keep):
    cases, recipes = simulate_cohort(12), {"default, small": SMALL, "paper, shortened": SHORT_PAPER}
    show("presets", {name: run(cases, settings, keep).main for name, settings in recipes.items()})


def margins(keep, settings=SMALL):
    """The error of the margin on cases that are new to the model, and whether the boundary error covers it."""
    model = train(simulate_cohort(12), settings, cluster=ClusterSettings(workers=0), checkpoints=keep).model
    errors_mm, volume_ratios = {"as simulated": [], "moved by 6 mm": []}, []
    random = np.random.default_rng(0)
    for case in simulate_cohort(50, seed=3):
        zones = predict(case, model).npv, prepare_reference(case).npv
        volume_ratios.append(zones[0].array.sum() / zones[1].array.sum())
        shift = shift_by(Rotation.random(rng=random).apply([6, 0, 0]))
        tumors = case.tumor, replace(case.tumor, grid=case.tumor.grid.moved(shift))
        for found, tumor in zip(errors_mm.values(), tumors, strict=True):
            predicted_mm, true_mm = (measure_margin(tumor, zone).minimal_margin_mm for zone in zones)
            if predicted_mm is not None and true_mm is not None:
                found.append(predicted_mm - true_mm)
    print(f"== margins\nBoundary error {model.boundary_error_mm:.2f} mm; held-out bias {model.margin_bias_mm:.2f} mm")
    print(f"Predicted over true volume: {np.mean(volume_ratios):.3f}")
    for name, found in errors_mm.items():
        print(
            f"Tumour {name}, {len(found)} known margins. Predicted minus true: mean {np.mean(found):.2f}, "
            f"from {min(found):.2f} to {max(found):.2f} mm; "
            f"over the boundary error: {sum(each > model.boundary_error_mm for each in found)}"
        )


def default_margins(keep):
    margins(keep, TrainingSettings())


if __name__ == "__main__":
    studies = {study.__name__: study for study in (real, comparisons, choices, presets, margins, default_margins)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="+", choices=studies)
    parser.add_argument("--keep", type=Path)
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    for chosen in arguments.studies:
        studies[chosen](arguments.keep)
