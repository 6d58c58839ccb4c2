"""Inference and a training step, against the same network run plainly in float32.

python benchmarks/npv_speed.py          # CPU seconds on one thread; wall seconds on a GPU
ONEDNN_MAX_CPU_ISA=AVX2 ATEN_CPU_CAPABILITY=avx2 python benchmarks/npv_speed.py    # as on a CPU without bf16
"""

import time
import warnings
from dataclasses import replace

import numpy as np
import torch
from monai import transforms
from monai.networks.blocks import Warp
from torch.nn import functional

from thermal_ablation.npv import PRESETS
from thermal_ablation.npv.deformations import fit_modes
from thermal_ablation.npv.device import best_device, fast_dtype
from thermal_ablation.npv.inference import as_batch, frozen_network, predict_logits
from thermal_ablation.npv.networks import build_network, load_weights
from thermal_ablation.npv.patches import PatchSource
from thermal_ablation.npv.preparation import prepare_features, prepare_reference, prepare_subject
from thermal_ablation.npv.simulate import simulate_cohort
from thermal_ablation.npv.state import TrainingState
from thermal_ablation.npv.training import Trainer, advance

PAPER = replace(PRESETS["paper"], inputs="4")
DEVICE = best_device()


def seconds(*jobs, repeats=3):
    """The best time of each job. They take turns, so that other load weighs on all alike."""
    clock = time.perf_counter if DEVICE.type == "cuda" else time.process_time
    best = np.full(len(jobs), np.inf)
    for _ in range(repeats + 1):
        for index, job in enumerate(jobs):
            start = clock()
            job()
            if DEVICE.type == "cuda":
                torch.cuda.synchronize()
            best[index] = min(best[index], clock() - start)
    return best


def plain_network():
    return build_network(PAPER).to(DEVICE, memory_format=torch.contiguous_format)


def prepared(cases, settings):
    return [prepare_subject(case, prepare_reference(case), settings) for case in cases]


def inference(cases):
    # Random weights would give no lesion to compare, so the network is trained briefly on small crops.
    brief = replace(PAPER, matrix_voxels=96, patch_voxels=32, batch_size=4, sampling="lesion", loss="dice_bce")
    brief = replace(brief, epochs=1, steps_per_epoch=30, final_epochs=1, learning_rate=0.01)
    subjects = prepared(cases[:2], brief)
    weights = advance(TrainingState(), subjects[:1], subjects[1:], brief).weights
    channels = prepare_features(cases[2], brief).channels
    plain, fast = plain_network().eval(), frozen_network(weights, PAPER, DEVICE)
    load_weights(plain, weights)

    @torch.no_grad()
    def run_plain():
        return plain(torch.tensor(channels[None], device=DEVICE))[0, 0] >= 0

    def run_fast():
        return predict_logits(fast, as_batch(channels, DEVICE), PAPER) >= 0

    plain_s, fast_s = seconds(run_plain, run_fast)
    first, second = run_plain(), run_fast()
    dice = 2 * (first & second).sum() / (first.sum() + second.sum())
    print(f"Inference at 96³: plain {plain_s:.2f} s, ours {fast_s:.2f} s, {plain_s / fast_s:.1f} times as fast")
    print(f"  Dice of the two masks {dice:.4f}, on {int(first.sum()):,} voxels")


def plain_step(subjects):
    """The paper's recipe as one would write it with MONAI: each transform in turn, on the whole volume."""
    network, warp, random = plain_network(), Warp(padding_mode="zeros"), np.random.default_rng(0)
    optimizer = torch.optim.Adam(network.parameters(), PAPER.learning_rate)
    modes = fit_modes([field for subject in subjects for field in subject.deformations_mm], PAPER.pca_components)
    rotate_and_crop = transforms.Compose(
        [transforms.RandRotate(np.pi, np.pi, np.pi, prob=1, dtype=np.float32), transforms.RandSpatialCrop(80)]
    )
    noise = transforms.RandGaussianNoise(prob=1, std=PAPER.noise, sample_std=False)
    volumes = [torch.tensor(np.concatenate([each.features.channels, each.label[None]])) for each in subjects]

    def augmented(volume):
        field = torch.tensor(modes.sample(random, np.full(3, 48.0)) / 0.48).float()
        deformed = warp(volume[None], functional.interpolate(field[None], volume.shape[1:], mode="trilinear"))[0]
        patch = rotate_and_crop(deformed).as_tensor()
        patch[:8] = noise(patch[:8])
        patch[10] = patch[10].roll(random.integers(-3, 4, 3).tolist(), (0, 1, 2))
        return patch

    def step():
        batch = torch.stack([augmented(volume) for volume in volumes]).to(DEVICE)
        optimizer.zero_grad()
        functional.binary_cross_entropy_with_logits(network(batch[:, :10]), batch[:, 10:]).backward()
        optimizer.step()

    return step


def training_step(cases):
    subjects = prepared(cases[:2], PAPER)
    trainer, random = Trainer(TrainingState(), subjects, subjects[:1], PAPER, 0), np.random.default_rng(0)
    sources = [PatchSource(subject, PAPER, DEVICE) for subject in subjects]
    plain_s, fast_s = seconds(plain_step(subjects), lambda: trainer.step(sources, random), repeats=2)
    print(f"Step at 2 × 80³: plain {plain_s:.2f} s, ours {fast_s:.2f} s, {plain_s / fast_s:.1f} times as fast")


def papers_schedule():
    subjects, sample = prepared(simulate_cohort(11), PAPER), replace(PAPER, epochs=50)
    (fifty_s,) = seconds(lambda: advance(TrainingState(), subjects[1:], subjects[:1], sample), repeats=1)
    print(f"3,000 epochs of one fold, from the time of 50: {fifty_s * PAPER.epochs / 50 / 60:.1f} minutes")


if __name__ == "__main__":
    torch.set_num_threads(1)
    warnings.filterwarnings("ignore", "monai.networks.blocks.Warp")
    print(f"{DEVICE.type}, {torch.backends.cpu.get_cpu_capability()}, {fast_dtype(DEVICE)}, torch {torch.__version__}")
    cohort = simulate_cohort(3)
    inference(cohort)
    training_step(cohort)
    if DEVICE.type == "cuda":
        papers_schedule()
