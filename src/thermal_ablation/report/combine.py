"""Several reports as one."""

from collections.abc import Mapping
from dataclasses import replace

from thermal_ablation.report.content import WORST_FIRST, Answer, Report


def combine(parts: Mapping[str, Report], key: str) -> Report:
    """The worst part speaks first. The parts' values become a list under `key`. A single part stays as it is."""
    first = next(iter(parts.values()))
    if len(parts) == 1:
        return first
    ranked = sorted(parts.items(), key=lambda item: WORST_FIRST.index(item[1].answer.status))
    answer = Answer(
        " ".join(f"{name}: {part.answer.headline}" for name, part in ranked),
        ranked[0][1].answer.status,
        [
            replace(number, label=f"{name}: {number.label}")
            for name, part in parts.items()
            for number in part.answer.numbers
        ],
        [f"{name}: {warning}" for name, part in parts.items() for warning in part.answer.warnings],
    )
    return Report(
        first.title,
        answer,
        {key: [part.values for part in parts.values()]},
        [replace(each, caption=f"{name}. {each.caption}") for name, part in parts.items() for each in part.pictures],
        [replace(table, title=f"{name}: {table.title}") for name, part in parts.items() for table in part.tables],
        first.settings,
    )
