"""Writing a report to disk."""

from pathlib import Path

from thermal_ablation import __version__
from thermal_ablation.io.json_file import stamp, write_json
from thermal_ablation.io.staging import RESULT_FILE, staged_file
from thermal_ablation.report import Report


def write_page(path: Path, report: Report) -> None:
    from thermal_ablation.report.page import render_page

    with staged_file(path) as scratch:
        scratch.write_text(render_page(report), "utf-8")


def write_results(folder: Path, report: Report) -> None:
    """report.html, and result.json, which also lists the files that `folder` holds."""
    write_page(folder / "report.html", report)
    write_json(
        folder / RESULT_FILE,
        {
            **stamp("result", 1),
            "version": __version__,
            "answer": report.answer.headline,
            "status": report.answer.status,
            **report.values,
            "warnings": list(report.answer.warnings),
            "settings": {name: value for group in report.settings for name, value in group.to_dict().items()},
            "files": sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()),
        },
    )
