"""The answer in words and large numbers."""

import re
from html import escape

from thermal_ablation.report import Answer, Status

_NUMBERS_IN_A_ROW = 3
_STALE_COLOR = "#5f5f5f"


def without_flags(message: str) -> str:
    """The engine's messages name command-line flags in brackets, which mean nothing in a panel."""
    return re.sub(r" \(--[a-z-]+\)", "", message)


def banner_html(text: str, color: str, size: str = "large") -> str:
    return (
        f'<table width="100%" cellpadding="8" bgcolor="{color}"><tr>'
        f'<td style="color: white; font-size: {size}; font-weight: 600">{escape(without_flags(text))}</td></tr></table>'
    )


def error_html(message: str) -> str:
    return banner_html(f"{Status.BAD.symbol} {message}", Status.BAD.color, "medium")


def answer_html(answer: Answer, is_current: bool) -> str:
    if not is_current:
        return banner_html(f"Out of date: an input has changed. It was: {answer.headline}", _STALE_COLOR, "medium")
    cells = [
        f"<td><small>{escape(number.label)}</small><br>"
        f'<span style="font-size: x-large"><b>{escape(number.text)}</b></span></td>'
        for number in answer.numbers
    ]
    rows = ["".join(cells[first : first + _NUMBERS_IN_A_ROW]) for first in range(0, len(cells), _NUMBERS_IN_A_ROW)]
    return (
        banner_html(f"{answer.status.symbol} {answer.headline}", answer.status.color)
        + f'<table width="100%" cellpadding="3">{"".join(f"<tr>{row}</tr>" for row in rows)}</table>'
        + "".join(f'<p style="margin: 3px">⚠ {escape(without_flags(warning))}</p>' for warning in answer.warnings)
    )
