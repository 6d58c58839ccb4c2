"""Results as words, pages and plots."""

from thermal_ablation.report.content import DISCLAIMER, Answer, Number, Picture, Report, Status, Table

__all__ = ["DISCLAIMER", "Answer", "Number", "Picture", "Report", "Status", "Table"]
