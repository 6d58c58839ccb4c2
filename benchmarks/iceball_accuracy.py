"""Accuracy of iceball segmentation on simulated freezes in real images.

python benchmarks/iceball_accuracy.py STUDY [--set tuning] [--cases 24]
"""

import argparse

import numpy as np
from iceball_cases import CONDITIONS, SETS, make_case, other_image_case
from scipy import ndimage, stats

from thermal_ablation.geometry import Grid, Volume, bounding_box
from thermal_ablation.geometry.resample import resample
from thermal_ablation.iceball.settings import IceballSettings
from thermal_ablation.measure.margin import measure_margin
from thermal_ablation.workflows.iceball import IceballMonitor

METHODS = ("default", "paper", "unadapted", "growcut")
TUMOR_RADIUS_MM = 9.0


def grow_cut(scan, truth):
    """Slicer's GrowCut, from strokes in three planes that a careful user might draw: 3 mm inside, 6 mm outside."""
    import slicer
    from vtkmodules.util import numpy_support
    from vtkmodules.vtkCommonDataModel import vtkImageData

    box = bounding_box(truth.array, np.ceil(20 / scan.grid.spacing_mm))
    true, spacing_mm = truth.array[box], scan.grid.spacing_mm
    depth_mm, distance_mm = (ndimage.distance_transform_edt(mask, spacing_mm) for mask in (true, ~true))
    deepest = np.unravel_index(depth_mm.argmax(), true.shape)
    in_planes = np.any([index == at for index, at in zip(np.indices(true.shape), deepest, strict=True)], axis=0)
    seeds = in_planes * ((depth_mm > 3) + 2 * ((distance_mm > 6) & (distance_mm < 9)))

    def as_vtk(array):
        image = vtkImageData(dimensions=array.shape[::-1], spacing=spacing_mm[::-1])
        image.GetPointData().SetScalars(numpy_support.numpy_to_vtk(array.astype(np.int16).ravel(), deep=True))
        return image

    grower = slicer.vtkImageGrowCutSegment()
    grower.SetIntensityVolume(as_vtk(scan.array[box]))
    grower.SetSeedLabelVolume(as_vtk(seeds))
    grower.Update()
    ice = np.zeros_like(truth.array)
    ice[box] = numpy_support.vtk_to_numpy(grower.GetOutput().GetPointData().GetScalars()).reshape(true.shape) == 1
    return truth.with_array(ice)


def score_case(case, method="default", use_baseline=True):
    """A row for each scan: Dice, the furthest false ice (mm), the margin's error (mm) and the number of probes."""
    last = case.freeze.warmth[-1]
    center_ras = last.grid.to_ras(np.argwhere(last.array < 0).mean(axis=0))
    fine = Grid.regular((96, 96, 96), 0.9, center_ras=center_ras)
    tumor = Volume(np.linalg.norm(fine.points_ras() - center_ras, axis=-1) < TUMOR_RADIUS_MM, fine)
    settings = IceballSettings(case.freeze.probe_type, method="default" if method == "growcut" else method)
    monitor = IceballMonitor(case.marked_probes, case.baseline if use_baseline else None, settings, tumors=[tumor])
    rows = []
    for scan, truth, minutes, warmth in zip(
        case.scans, case.true_ice, case.freeze.minutes, case.freeze.warmth, strict=True
    ):
        if method == "growcut":
            ice = grow_cut(scan, truth)
            margin_mm = measure_margin(tumor, ice).minimal_margin_mm
        else:
            result = monitor.add_scan(scan, minutes)
            ice, margin_mm = result.ice, result.coverages[0].margin.minimal_margin_mm if result.coverages else None
        true_margin_mm = measure_margin(tumor, tumor.with_array(resample(warmth, fine, fill=37).array < 0))
        box = bounding_box(ice.array | truth.array, 1)
        found, true = ice.array[box], truth.array[box]
        rows.append(
            (
                2 * (found & true).sum() / (found.sum() + true.sum()),
                ndimage.distance_transform_edt(~true, scan.grid.spacing_mm)[found].max(initial=0),
                np.nan if margin_mm is None else margin_mm - true_margin_mm.minimal_margin_mm,
                len(case.marked_probes),
                true_margin_mm.minimal_margin_mm,
            )
        )
    return rows


def summary(scores):
    """The margin counts where the tumour is truly inside the ice, which is where it decides the answer."""
    dice, outside_mm, error_mm, _, true_margin_mm = scores.reshape(-1, 5).T
    error_mm = error_mm[true_margin_mm > 0]
    known = error_mm[np.isfinite(error_mm)]
    return (
        f"{dice.mean():.3f} | {dice.min():.3f} | {np.mean(outside_mm <= 4.001):.1%} | {known.mean():+.1f} | "
        f"{np.abs(known).mean():.1f} | {np.percentile(known, 95):+.1f} | {known.max():+.1f} | "
        f"{len(known)} of {len(error_mm)}"
    )


SUMMARY_COLUMNS = "Dice | Worst | Within 4 mm | Margin bias | Mean error | 95th | Largest | Margins known"


def conditions(cases):
    print(f"Condition | {SUMMARY_COLUMNS}")
    for condition in CONDITIONS:
        print(condition, "|", summary(np.array([score_case(case) for case in cases(condition)])), flush=True)
    for condition in ("usual", "hard"):
        scores = np.array([score_case(case, use_baseline=False) for case in cases(condition)])
        print(f"{condition}, no baseline |", summary(scores), flush=True)


def other_images(_):
    print(f"Image | {SUMMARY_COLUMNS}")
    for name in ("coronal kidney", "prostate"):
        scores = np.array([score_case(other_image_case(name, number, "usual")) for number in range(8)])
        print(name, "|", summary(scores), flush=True)


def methods(cases):
    scores = {method: np.array([score_case(case, method) for case in cases("usual")]) for method in METHODS}
    for method, each in scores.items():
        by_time = each[..., 0].T
        print(f"{method}\nMean |", " | ".join(f"{dice.mean():.2f}" for dice in by_time))
        print("[min, max] |", " | ".join(f"[{dice.min():.2f}, {dice.max():.2f}]" for dice in by_time))
        print("Least accurate |", " | ".join(f"{np.sort(dice)[:3].mean():.2f}" for dice in by_time))
        print("2 to 5 probes |", " | ".join(f"{each[each[..., 3] == n][:, 0].mean():.3f}" for n in range(2, 6)))
        print(f"{SUMMARY_COLUMNS}\n{summary(each)}")
    for first, second in (("paper", "unadapted"), ("default", "paper")):
        one, other = scores[first][..., 0], scores[second][..., 0]
        unpaired, paired = stats.ttest_ind(one.ravel(), other.ravel()), stats.ttest_rel(one.mean(1), other.mean(1))
        print(f"{first} against {second}: P = {unpaired.pvalue:.2g} over scans, {paired.pvalue:.2g} paired by case")


if __name__ == "__main__":
    studies = {
        "conditions": conditions,
        "methods": methods,
        "other-images": other_images,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=studies)
    parser.add_argument("--set", choices=SETS, default="held-out")
    parser.add_argument("--cases", type=int, default=24)
    arguments = parser.parse_args()
    studies[arguments.study](lambda name: (make_case(arguments.set, number, name) for number in range(arguments.cases)))
