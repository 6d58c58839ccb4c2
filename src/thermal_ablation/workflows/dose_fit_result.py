"""A dose-model fit in words, numbers and files."""

from collections.abc import Sequence
from dataclasses import asdict, astuple, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from thermal_ablation.dose.fit.analysis import BoundaryFit
from thermal_ablation.dose.fit.cases import Patch
from thermal_ablation.dose.fit.likelihood import Ellipse, in_log_a
from thermal_ablation.dose.fit.profile import ENERGIES_KJ_MOL
from thermal_ablation.dose.models import equivalent_r_cem, fractional_conversion
from thermal_ablation.io.dose_model import model_to_dict
from thermal_ablation.io.json_file import write_json
from thermal_ablation.report import Answer, Number, Report, Status, Table
from thermal_ablation.report.dose_fit import fit_pictures
from thermal_ablation.settings import Settings

_PARAMETER_ROWS = {
    "activation_energy_kj_mol": "Activation energy (kJ/mol)",
    "log_a": "log A",
    "r_cem": "Equivalent R_CEM",
    "logit_k": "Logit k",
    "fc50": "FC50",
    "threshold_probability": "Best threshold: probability",
    "threshold_fc": "Best threshold: fractional conversion",
    "threshold_omega": "Best threshold: Omega",
    "threshold_cem43": "Best threshold: CEM43 (min)",
    "threshold_temperature_c": "Best threshold: temperature (°C)",
    "area_under_curve": "Area under the ROC curve",
    "accuracy": "Accuracy",
    "pixels": "Pixels",
}
_ELLIPSE_ROWS = {
    "major_semi_axis": "95% ellipse: major semi-axis",
    "minor_semi_axis": "95% ellipse: minor semi-axis",
    "slope": "95% ellipse: slope",
    "intercept": "95% ellipse: intercept",
}
_SCORE_COLUMNS = ("Model", "Dice", "Mean distance (mm)", "Hausdorff (mm)", "Planes with an empty region")


@dataclass(frozen=True)
class FitResult:
    inner: BoundaryFit
    outer: BoundaryFit
    subjects: Sequence[Sequence[Patch]]
    settings: Settings

    @property
    def fits(self) -> tuple[BoundaryFit, BoundaryFit]:
        return self.inner, self.outer

    @property
    def answer(self) -> Answer:
        sentences, numbers = [], []
        warnings = ["The paper's estimate reads low, and its ellipse is too narrow, unless the segments are exact."]
        for fit in sorted(self.fits, key=lambda fit: not fit.identifiability.doubt):
            interval, doubt = fit.identifiability.interval_kj_mol, fit.identifiability.doubt
            sentences.append(
                f"The {fit.boundary} boundary's activation energy is not identifiable: {doubt}."
                if doubt
                else f"The {fit.boundary} boundary's activation energy is {_span(interval)} kJ/mol (95%)."
            )
        for fit in self.fits:
            title, held_out = fit.boundary.capitalize(), fit.held_out_scores.get(fit.model.label)
            energy_kj_mol = None if fit.identifiability.doubt else fit.model.activation_energy_kj_mol
            numbers += [
                Number(f"{title} energy", energy_kj_mol, "kJ/mol", 0),
                Number(f"{title}, held-out error", held_out.mda_mm if held_out else None, "mm"),
                Number(f"{title}, paper's method", fit.paper_model.activation_energy_kj_mol, "kJ/mol", 0),
            ]
            if fit.is_separable:
                warnings.append(
                    f"The {fit.boundary} labels are perfectly separable, so the logistic slope is only a limit."
                )
            elif fit.at_bounds:
                warnings.append(f"The paper's {fit.boundary} fit ended on the limit of: {', '.join(fit.at_bounds)}.")
        is_doubtful = any(fit.identifiability.doubt for fit in self.fits)
        return Answer(" ".join(sentences), Status.UNCERTAIN if is_doubtful else Status.INFO, numbers, warnings)

    @property
    def values(self) -> dict[str, Any]:
        return {"subjects": len(self.subjects), **{fit.boundary: _values(fit) for fit in self.fits}}

    @property
    def tables(self) -> list[Table]:
        both = [_values(fit) for fit in self.fits]
        paper = [(label, *(values[key] for values in both)) for key, label in _PARAMETER_ROWS.items()]
        paper += [
            (label, *((values["ellipse_log_a"] or {}).get(key) for values in both))
            for key, label in _ELLIPSE_ROWS.items()
        ]
        intervals = [
            ("Boundary fit: estimate", *(fit.model.activation_energy_kj_mol for fit in self.fits)),
            ("Boundary fit: 95% interval", *(_span(fit.identifiability.interval_kj_mol) for fit in self.fits)),
            ("Boundary fit: resampled subjects", *(_span(fit.resampled_kj_mol["profile"]) for fit in self.fits)),
            ("The paper's fit: resampled subjects", *(_span(fit.resampled_kj_mol["paper"]) for fit in self.fits)),
            ("The paper's fit: Hessian", *(_span(values["hessian_interval_kj_mol"]) for values in both)),
        ]
        tables = [
            Table("Activation energy (kJ/mol)", ("", "Inner", "Outer"), intervals),
            Table("The paper's fit", ("", "Inner", "Outer"), paper),
        ]
        for fit in self.fits:
            rows = [(f"{label}, one subject left out", *astuple(each)) for label, each in fit.held_out_scores.items()]
            rows += [(label, *astuple(each)) for label, each in fit.scores.items()]
            tables.append(Table(f"Models against the {fit.boundary} segments", _SCORE_COLUMNS, rows))
            rows = [(label, *astuple(each)) for label, each in fit.against_clinical.items()]
            tables.append(Table(f"Clinical models against the paper's {fit.boundary} fit", _SCORE_COLUMNS, rows))
        return tables

    @property
    def report(self) -> Report:
        pictures = fit_pictures(self.fits, self.subjects[0][0])
        return Report("Dose model fit", self.answer, self.values, pictures, self.tables, [self.settings])

    def write_models(self, folder: Path) -> None:
        origin = {"subjects": len(self.subjects), **self.settings.to_dict()}
        for fit in self.fits:
            for name, model in ((f"{fit.boundary}_model", fit.model), (f"{fit.boundary}_paper_model", fit.paper_model)):
                write_json(folder / f"{name}.json", {**model_to_dict(model), "fitted_with": origin})


def _span(interval: Any) -> str | None:
    return None if interval is None else f"{interval[0]:.0f} to {interval[1]:.0f}"


def _values(fit: BoundaryFit) -> dict[str, Any]:
    paper, covariance = fit.paper_model, fit.likelihood.covariance(fit.search)
    energy_kj_mol = paper.activation_energy_kj_mol
    uncertainty: dict[str, Any] = dict.fromkeys(
        ("hessian_interval_kj_mol", "ellipse_log_a", "ellipse_log_reference_rate")
    )
    if covariance is not None:
        uncertainty = {
            "hessian_interval_kj_mol": energy_kj_mol + np.array([-1.96, 1.96]) * np.sqrt(covariance[0, 0]),
            "ellipse_log_a": asdict(Ellipse.of(energy_kj_mol, paper.log_a, in_log_a(covariance))),
            "ellipse_log_reference_rate": asdict(Ellipse.of(energy_kj_mol, paper.log_reference_rate, covariance)),
        }
    return {
        "identifiable": not fit.identifiability.doubt,
        "boundary_profile": {
            "energy_kj_mol": fit.model.activation_energy_kj_mol,
            "interval_kj_mol": fit.identifiability.interval_kj_mol,
            "resampled_interval_kj_mol": fit.resampled_kj_mol["profile"],
            "log_a": fit.model.log_a,
            "energies_kj_mol": ENERGIES_KJ_MOL,
            "distances_mm": fit.profile.distances_mm(),
        },
        "activation_energy_kj_mol": energy_kj_mol,
        "log_a": paper.log_a,
        "log_reference_rate": paper.log_reference_rate,
        "logit_k": paper.logit_k,
        "fc50": paper.fc50,
        "r_cem": equivalent_r_cem(energy_kj_mol),
        **uncertainty,
        "resampled_interval_kj_mol": fit.resampled_kj_mol["paper"],
        "at_bounds": fit.at_bounds,
        "separable": fit.is_separable,
        "threshold_omega": paper.threshold,
        "threshold_fc": float(fractional_conversion(paper.threshold)),
        "threshold_probability": float(paper.damage_probability(paper.threshold)),
        "threshold_cem43": float(np.exp(fit.separations["cem43"].threshold)),
        "threshold_temperature_c": fit.separations["peak"].threshold,
        "area_under_curve": fit.separations["omega"].area_under_curve,
        "accuracy": float(fit.separations["omega"].accuracy),
        "pixels": fit.pixel_count,
        "scores": {label: asdict(each) for label, each in fit.scores.items()},
        "held_out_scores": {label: asdict(each) for label, each in fit.held_out_scores.items()},
    }
