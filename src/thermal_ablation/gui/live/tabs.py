"""Each module's Live tab."""

from thermal_ablation.gui.inputs import NodeInput
from thermal_ablation.gui.live.panel import LiveKind, LivePanel
from thermal_ablation.scene.live import starts
from thermal_ablation.scene.store import Store


def thermometry_tab(case: Store) -> LivePanel:
    from thermal_ablation.workflows.live.thermometry import HeatLimits

    nodes = {"phase": "Or the phase volume", "magnitude": "with the magnitude"}
    note = "The tumour, structures, dose model and thermometry settings are those of the Dose tab."
    panel = LivePanel(case, LiveKind(starts.thermometry_start, starts.thermometry_demo, [HeatLimits], nodes, (), note))
    points = NodeInput(panel.store, "points", ("vtkMRMLMarkupsFiducialNode",), can_create=True)
    panel.add_control("Points with limits", points)

    def new_baseline() -> None:
        if panel.live:
            panel.live.session.events.ask_for_new_baseline(panel.live.session.time_s)

    panel.add_button("New baseline", new_baseline, panel.running_row.layout())
    return panel


def iceball_tab(case: Store) -> LivePanel:
    from thermal_ablation.workflows.live.iceball import ScanTiming

    note = "The baseline, probes, tumours and structures are those of the first tab."
    nodes = {"scan": "Or the volume"}
    return LivePanel(
        case, LiveKind(starts.iceball_start, starts.iceball_demo, [ScanTiming], nodes, ("PyMaxflow",), note)
    )


def microwave_tab(case: Store) -> LivePanel:
    from thermal_ablation.gui.microwave.tiles import tiles_html
    from thermal_ablation.scene.microwave.results import ShownSweep

    note = "The anatomy, antennas, regions and limits are those of the first tab."
    kind = LiveKind(starts.microwave_start, starts.microwave_demo, [], {}, ("scikit-rf",), note)
    return LivePanel(case, kind, lambda view, time_s: tiles_html(ShownSweep(1, 1, time_s, list(view.tiles))))
