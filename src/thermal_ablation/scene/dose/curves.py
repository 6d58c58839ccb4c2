"""Temperature and dose against time, at chosen points."""

from typing import Any

import numpy as np

from thermal_ablation.dose.accumulator import DoseAccumulator
from thermal_ablation.report import Table
from thermal_ablation.scene.dose import inputs
from thermal_ablation.scene.store import Store
from thermal_ablation.scene.tables import publish_plot
from thermal_ablation.scene.volumes import histories_at
from thermal_ablation.workflows.dose_result import DoseResult


def temperature_sequence(store: Store) -> Any:
    kind = store.settings(inputs.SourceSettings).source_kind
    return {"phase": inputs.outputs_of(store).find("temperature"), "temperature": store.node("source")}.get(kind)


def temperature_table(store: Store, result: DoseResult) -> Table | None:
    """At the chosen points, or else where the lesion's dose is highest."""
    sequence, dose = temperature_sequence(store), result.lesion.dose
    if sequence is None:
        return None
    points = inputs.points_of(store)
    points = points or {"Highest dose": dose.grid.to_ras(np.unravel_index(dose.array.argmax(), dose.grid.shape))}
    times_s, temperatures_c = histories_at(sequence, np.array(list(points.values())))
    if frame_s := inputs.thermometry_settings(store).frame_s:
        times_s = frame_s * np.arange(len(temperatures_c))
    return Table("Temperature curves", ["Time (s)", *points], np.column_stack([times_s, temperatures_c]).tolist())


def publish_curves(store: Store, result: DoseResult) -> None:
    table, outputs, model = temperature_table(store, result), inputs.outputs_of(store), result.lesion.model
    if table is None:
        return
    publish_plot(outputs, "temperature plot", table, "Temperature (°C)")
    gathered, rows = DoseAccumulator((len(table.columns) - 1,), [model]), []
    for time_s, *temperatures_c in table.rows:
        gathered.add(np.array(temperatures_c), time_s)
        rows.append(
            [time_s, *np.where(np.isnan(temperatures_c), np.nan, np.maximum(gathered.dose(model), 1e-3)).tolist()]
        )
    publish_plot(
        outputs, "dose plot", Table("Dose curves", table.columns, rows), model.unit, logarithmic=model.kind != "peak"
    )
