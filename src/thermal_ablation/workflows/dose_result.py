"""A predicted lesion, and what it means for the tumour."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from thermal_ablation.dose.models import DoseModel, fractional_conversion
from thermal_ablation.geometry import Volume
from thermal_ablation.io.images import write_volume
from thermal_ablation.measure.agreement import compare, volume_ml
from thermal_ablation.measure.margin import measure_margin
from thermal_ablation.report import Answer, Report, Status, Table, slices
from thermal_ablation.settings import Settings
from thermal_ablation.workflows.assessment import Assessment, MarginSettings, assess
from thermal_ablation.workflows.thermometry import ThermometryResult

STILL_HOT = "The lesion is still hot in the last frame, so it may grow further."
_HEATED_C = 43.0


@dataclass(frozen=True)
class Targets:
    """What the lesion is held against. Only `region` is searched for it."""

    tumor: Volume | None = None
    structures: Sequence[Volume] = ()
    region: Volume | None = None
    settings: MarginSettings = field(default_factory=MarginSettings)


@dataclass(frozen=True)
class Lesion:
    """If `unknown_from_s` is set, heating after that time was not seen, and the true lesion may be larger."""

    model: DoseModel
    dose: Volume
    zone: Volume
    unknown: Volume
    unknown_from_s: float | None
    warnings: list[str]
    doubt: str = ""


@dataclass(frozen=True)
class DoseResult:
    lesion: Lesion
    targets: Targets
    settings: Sequence[Settings]
    others: Sequence[Lesion] = ()
    peak: Volume | None = None
    thermometry: ThermometryResult | None = None

    def after(self, thermometry: ThermometryResult) -> "DoseResult":
        """The same, with the thermometry's warnings, settings and pictures."""
        return dataclasses.replace(self, thermometry=thermometry, settings=[*self.settings, thermometry.settings])

    @property
    def zone_volume_ml(self) -> float:
        return volume_ml(self.lesion.zone)

    @cached_property
    def assessment(self) -> Assessment:
        lesion, targets = self.lesion, self.targets
        return assess(targets.tumor, lesion.zone, targets.structures, targets.settings, unknown=lesion.unknown)

    @property
    def damage_maps(self) -> dict[str, Volume]:
        """For an Arrhenius model. Probability is 0 in unheated tissue, where the logistic model does not apply."""
        model, omega = self.lesion.model, self.lesion.dose
        if model.kind != "arrhenius":
            return {}
        maps = {"fractional_conversion": omega.with_array(fractional_conversion(omega.array), "Fractional conversion")}
        if model.logit_k and self.peak:
            probability = model.damage_probability(omega.array) * (self.peak.array >= _HEATED_C)
            maps["damage_probability"] = omega.with_array(probability.astype(np.float32), "Damage probability")
        return maps

    @property
    def answer(self) -> Answer:
        answer, lost_s = self.assessment.answer, self.lesion.unknown_from_s
        warnings = [*(self.thermometry.warnings if self.thermometry else ()), *self.lesion.warnings, *answer.warnings]
        if lost_s is not None:
            headline = f"Temperature is unknown from {lost_s:g} s on, so the final lesion is too."
            numbers = [dataclasses.replace(number, value=None) for number in answer.numbers]
            return Answer(headline, Status.UNCERTAIN, numbers, [*warnings, f"Until then: {answer.headline}"])
        if self.targets.structures and STILL_HOT in warnings:  # Growth would help the margin, but not a structure.
            warnings.remove(STILL_HOT)
            answer = answer.doubted(STILL_HOT)
        return dataclasses.replace(answer, warnings=warnings).doubted(self.lesion.doubt)

    @property
    def values(self) -> dict[str, Any]:
        model, measured = self.lesion.model, self.assessment.values
        if self.lesion.unknown_from_s is not None:
            measured = {**dict.fromkeys(measured), "until_unknown": measured}
        return {
            "model": model.label,
            "threshold": model.threshold,
            "unknown_from_s": self.lesion.unknown_from_s,
            **measured,
        }

    @cached_property
    def model_table(self) -> Table:
        tumor, rows = self.targets.tumor, []
        for lesion in (self.lesion, *self.others) if self.others else ():
            agreement = compare(lesion.zone, self.lesion.zone)
            model = lesion.model
            row = [model.label, f"{model.unit} ≥ {model.threshold:g}", agreement.volume_a_ml, agreement.dice]
            rows.append([*row, measure_margin(tumor, lesion.zone).minimal_margin_mm] if tumor else row)
        columns = ["Model", "Lethal at", "Lesion (mL)", "Dice with the first", *(["Margin (mm)"] if tumor else [])]
        return Table("Models side by side", columns, rows)

    def write(self, folder: Path, suffix: str = "") -> None:
        maps = {"dose": self.lesion.dose, "zone": self.lesion.zone, "unknown": self.lesion.unknown, **self.damage_maps}
        for name, volume in maps.items():
            write_volume(folder / f"{name}{suffix}.nii.gz", volume)

    def report(self, background: Volume | None = None) -> Report:
        thermometry, dose = self.thermometry, self.lesion.dose
        if self.peak:
            overlay = slices.Overlay("Peak temperature (°C)", self.peak, _HEATED_C, 90)
        else:
            level = np.log10(self.lesion.model.threshold)
            decades = dose.with_array(np.log10(np.maximum(dose.array, 1e-9)))
            overlay = slices.Overlay(f"log10 of {dose.name}", decades, level - 2, level + 3)
        pictures = self.assessment.pictures(background or (thermometry.anatomy if thermometry else None), overlay)
        pictures += thermometry.pictures[1:] if thermometry else []
        tables = [*self.assessment.tables, self.model_table]
        return Report(
            "Thermal dose", self.answer, self.values, pictures, tables, [*self.settings, self.targets.settings]
        )
