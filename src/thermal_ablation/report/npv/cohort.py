"""The predictions of several cases on one page."""

from collections.abc import Sequence
from dataclasses import replace

from thermal_ablation.npv.model import Model
from thermal_ablation.report.content import Answer, Number, Report, Status, Table

_COLUMNS = ("Subject", "Answer", "NPV (mL)", "CEM43 ≥ 240 (mL)", "Minimal margin (mm)", "Folder")
_KEYS = ("zone_ml", "dose_lesion_ml", "minimal_margin_mm")
_COUNTED = {Status.BAD: "Margin not reached", Status.UNCERTAIN: "Uncertain", Status.GOOD: "Margin reached"}


def cohort_report(model: Model, cases: Sequence[tuple[str, str, Report]]) -> Report:
    """`cases` has each subject's name, folder and own report."""
    subjects = [
        {
            "subject": subject,
            "folder": folder,
            "answer": report.answer.headline,
            "status": report.answer.status,
            **{key: value for key, value in report.values.items() if key != "model"},
        }
        for subject, folder, report in cases
    ]
    values, first = {"model": model.summary, "subjects": subjects}, cases[0][2]
    if len(cases) == 1:
        return replace(first, values=values)
    statuses = [report.answer.status for _, _, report in cases]
    concerned: dict[str, list[str]] = {}
    for subject, _, report in cases:
        for warning in report.answer.warnings:
            concerned.setdefault(warning, []).append(subject)
    answer = Answer(
        f"Predicted {len(cases)} cases. {model.description}",
        next((status for status in _COUNTED if status in statuses), Status.INFO),
        [Number(label, statuses.count(status), decimals=0) for status, label in _COUNTED.items() if status in statuses],
        [f"{'All' if len(names) == len(cases) else ', '.join(names)}: {text}" for text, names in concerned.items()],
    )
    rows = [(each["subject"], each["answer"], *(each.get(key) for key in _KEYS), each["folder"]) for each in subjects]
    return Report(first.title, answer, values, (), [Table("Cases", _COLUMNS, rows)], first.settings)
