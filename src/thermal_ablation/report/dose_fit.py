"""The plots of a dose-model fit."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from thermal_ablation.dose.fit.analysis import CLINICAL_MODELS, BoundaryFit
from thermal_ablation.dose.fit.cases import Patch
from thermal_ablation.dose.fit.likelihood import Ellipse, in_log_a
from thermal_ablation.dose.fit.profile import ENERGIES_KJ_MOL
from thermal_ablation.dose.models import LITERATURE_MODELS, fractional_conversion
from thermal_ablation.report.content import Picture

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_COLORS = {"inner": "#d55e00", "outer": "#0072b2"}
_ENERGY = "Activation energy (kJ/mol)"


def fit_pictures(fits: Sequence[BoundaryFit], example: Patch) -> list[Picture]:
    return [
        Picture(
            "How far the best isodose line lies from the segments, at each energy. Shaded: the 95% interval. "
            "A flat curve cannot identify the energy. Dotted: the paper's estimate.",
            lambda figure: _profiles(figure, fits),
            (9.0, 2.8),
        ),
        Picture(
            "The paper's estimates, with their 95% ellipses, over the negative log likelihood (light is likely), and "
            "in the plane of log A. The ellipses assume exact segments, and are too narrow otherwise.",
            lambda figure: _ellipses(figure, fits),
        ),
        Picture(
            "Probability against fractional conversion, with the most accurate threshold, and the ROC curves.",
            lambda figure: _probabilities(figure, fits),
        ),
        Picture(
            f"{example.subject}: the paper's fitted lines (solid) beside segments and clinical models (dashed).",
            lambda figure: _isodose_lines(figure, fits, example),
        ),
    ]


def _profiles(figure: "Figure", fits: Sequence[BoundaryFit]) -> None:
    all_axes: Any = figure.subplots(1, 2)
    for axes, fit in zip(all_axes, fits, strict=True):
        color = _COLORS[fit.boundary]
        axes.plot(ENERGIES_KJ_MOL, fit.profile.distances_mm(), color=color)
        axes.axvspan(*(fit.identifiability.interval_kj_mol or ENERGIES_KJ_MOL[[0, -1]]), color=color, alpha=0.12)
        axes.axvline(fit.model.activation_energy_kj_mol, color=color)
        axes.axvline(fit.paper_model.activation_energy_kj_mol, color="black", linestyle=":")
        axes.set(
            title=f"{fit.boundary.capitalize()} boundary", xlabel=_ENERGY, ylabel="Distance, rms (mm)", xscale="log"
        )
        axes.set(xticks=[50, 100, 200, 400, 800], ylim=(0, None))


def _ellipses(figure: "Figure", fits: Sequence[BoundaryFit]) -> None:
    all_axes: Any = figure.subplots(1, 3)
    *reference_axes, log_a_axes = all_axes
    published = list(LITERATURE_MODELS.values())
    published_kj_mol = [model.activation_energy_kj_mol for model in published]
    for axes, fit in zip(reference_axes, fits, strict=True):
        model, covariance = fit.paper_model, fit.likelihood.covariance(fit.search)
        energy_kj_mol, color = model.activation_energy_kj_mol, _COLORS[fit.boundary]
        energies_kj_mol = np.linspace(30, max(750, energy_kj_mol), 20)
        rates = np.linspace(min(-14, model.log_reference_rate - 1), max(-4, model.log_reference_rate + 1), 20)
        axes.contourf(
            energies_kj_mol,
            rates,
            np.log(fit.likelihood.surface(fit.search, energies_kj_mol, rates) + 1),
            12,
            cmap="Greys",
            alpha=0.6,
        )
        axes.plot(published_kj_mol, [each.log_reference_rate for each in published], "D", color="#cc79a7", markersize=4)
        axes.plot(energy_kj_mol, model.log_reference_rate, "o", color=color, markersize=3)
        log_a_axes.plot(energy_kj_mol, model.log_a, "o", color=color, label=fit.boundary.capitalize())
        if covariance is not None:
            axes.plot(
                *Ellipse.of(energy_kj_mol, model.log_reference_rate, covariance).outline(energy_kj_mol).T, color=color
            )
            log_a_axes.plot(
                *Ellipse.of(energy_kj_mol, model.log_a, in_log_a(covariance)).outline(energy_kj_mol).T, color=color
            )
        axes.set(
            title=f"{fit.boundary.capitalize()} boundary",
            xlabel=_ENERGY,
            ylabel="log A_ref",
            xlim=energies_kj_mol[[0, -1]],
            ylim=rates[[0, -1]],
        )
    log_a_axes.plot(
        published_kj_mol, [each.log_a for each in published], "D", color="#cc79a7", markersize=4, label="Literature"
    )
    log_a_axes.axline((0, -9.36), slope=0.380, color="black", linestyle=":", linewidth=0.8, label="He and Bischof")
    log_a_axes.set(xlabel=_ENERGY, ylabel="log A")
    log_a_axes.legend(frameon=False)


def _probabilities(figure: "Figure", fits: Sequence[BoundaryFit]) -> None:
    all_axes: Any = figure.subplots(1, 3)
    *model_axes, roc_axes = all_axes
    for axes, fit in zip(model_axes, fits, strict=True):
        model, separation, color = fit.paper_model, fit.separations["omega"], _COLORS[fit.boundary]
        omega = np.geomspace(1e-3, 10, 200)
        axes.plot(fractional_conversion(omega), model.damage_probability(omega), color=color, label="Probability")
        converted = fractional_conversion(np.exp(np.minimum(separation.scores, 50)))
        axes.plot(converted, separation.true_positive_rates, "--", color="grey", label="True positives")
        axes.plot(converted, separation.false_positive_rates, ":", color="grey", label="False positives")
        axes.axvline(fractional_conversion(model.threshold), color="black", linewidth=0.8)
        axes.set(title=f"{fit.boundary.capitalize()} boundary", xlabel="Fractional conversion")
        label = f"{fit.boundary.capitalize()}, area {separation.area_under_curve:.3f}"
        roc_axes.plot(separation.false_positive_rates, separation.true_positive_rates, color=color, label=label)
    model_axes[0].legend(frameon=False, fontsize=7)
    roc_axes.set(xlabel="False positive rate", ylabel="True positive rate")
    roc_axes.legend(frameon=False)


def _isodose_lines(figure: "Figure", fits: Sequence[BoundaryFit], patch: Patch) -> None:
    shape = patch.grid.shape
    across = patch.grid.slice_axis
    areas = np.moveaxis(patch.labels["outer"].inside.reshape(shape), across, 0).sum(axis=(1, 2))
    row_mm, column_mm = np.delete(patch.grid.spacing_mm, across)

    def plane(flat: np.ndarray) -> np.ndarray:
        return flat.reshape(shape).take(areas.argmax(), across).astype(float)

    def outline(axes: Any, flat: np.ndarray, color: str, style: str) -> None:
        if np.ptp(plane(flat)):
            axes.contour(plane(flat), [0.5], colors=color, linestyles=style, linewidths=1.2)

    others = {
        "Segments": [patch.labels[fit.boundary].inside for fit in fits],
        "Henriques": [patch.histories.is_lethal(CLINICAL_MODELS[0])],
        "CEM43 2, 10, 60, 240": [patch.histories.is_lethal(model) for model in CLINICAL_MODELS[1:]],
    }
    all_axes: Any = figure.subplots(1, 3)
    for axes, (title, regions) in zip(all_axes, others.items(), strict=True):
        axes.imshow(plane(patch.histories.peak_c), cmap="Greys", vmin=37, vmax=160, aspect=row_mm / column_mm)
        for fit in fits:
            outline(axes, patch.histories.is_lethal(fit.paper_model), _COLORS[fit.boundary], "-")
        for region in regions:
            outline(axes, region, "black", "--")
        axes.set_title(title)
        axes.set_axis_off()
