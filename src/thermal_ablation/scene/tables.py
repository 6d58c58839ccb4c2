"""Tables and plots as nodes."""

import numbers
from collections.abc import Sequence
from typing import Any

from vtkmodules.vtkCommonCore import vtkDoubleArray, vtkStringArray

from thermal_ablation.report import Table
from thermal_ablation.report.content import cell_text
from thermal_ablation.scene.outputs import Outputs
from thermal_ablation.scene.segments import rgb

_CURVE_COLORS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")


def publish_table(outputs: Outputs, role: str, table: Table) -> Any:
    """Columns of numbers stay numbers, with NaN for unknown."""
    node = outputs.node(role, "vtkMRMLTableNode", table.title)
    modifying = node.StartModify()
    node.RemoveAllColumns()
    for index, name in enumerate(table.columns):
        cells = [row[index] for row in table.rows]
        is_numeric = all(cell is None or isinstance(cell, numbers.Real) for cell in cells)
        column: Any = vtkDoubleArray() if is_numeric else vtkStringArray()
        column.SetName(name)
        for cell in cells:
            column.InsertNextValue(float("nan" if cell is None else cell) if is_numeric else cell_text(cell))
        node.GetTable().AddColumn(column)
    node.SetUseColumnTitleAsColumnHeader(True)
    node.SetLocked(True)
    node.Modified()
    node.EndModify(modifying)
    return node


def publish_plot(
    outputs: Outputs, role: str, table: Table, y_title: str, *, columns: Sequence[str] = (), logarithmic: bool = False
) -> Any:
    """A chart of `columns` (by default all the others) against the table's first, and the table itself."""
    table_node = publish_table(outputs, f"{role} table", table)
    chart = outputs.node(role, "vtkMRMLPlotChartNode", f"{table.title} chart")
    chart.RemoveAllPlotSeriesNodeIDs()
    columns = columns or table.columns[1:]
    for index, column in enumerate(columns):
        curve = outputs.node(f"{role} curve {index}", "vtkMRMLPlotSeriesNode", column)
        curve.SetName(column)
        curve.SetAndObserveTableNodeID(table_node.GetID())
        curve.SetXColumnName(table.columns[0])
        curve.SetYColumnName(column)
        curve.SetPlotType(curve.PlotTypeScatter)
        curve.SetMarkerStyle(curve.MarkerStyleCircle if len(table.rows) < 15 else curve.MarkerStyleNone)
        curve.SetLineStyle(curve.LineStyleSolid + index % 4)
        curve.SetColor(*rgb(_CURVE_COLORS[index % len(_CURVE_COLORS)]))
        chart.AddAndObservePlotSeriesNodeID(curve.GetID())
    spare = len(columns)
    while outputs.find(f"{role} curve {spare}"):
        outputs.remove(f"{role} curve {spare}")
        spare += 1
    chart.SetTitleVisibility(False)
    chart.SetXAxisTitle(table.columns[0])
    chart.SetYAxisTitle(y_title)
    chart.SetYAxisLogScale(logarithmic)
    for set_size in (chart.SetAxisTitleFontSize, chart.SetAxisLabelFontSize, chart.SetLegendFontSize):
        set_size(12)
    return chart
