"""The simulated case, as the nodes that a user would bring."""

from dataclasses import replace

from thermal_ablation.microwave.phantom import neck_phantom
from thermal_ablation.microwave.settings import MonitorSettings
from thermal_ablation.microwave.treatment import DEMO, Treatment, simulate_treatment
from thermal_ablation.report.slices import STRUCTURE_COLOR, TUMOR_COLOR, UNKNOWN_COLOR
from thermal_ablation.scene.display import style_segment
from thermal_ablation.scene.job import Job
from thermal_ablation.scene.microwave import inputs
from thermal_ablation.scene.microwave.results import publish_permittivity
from thermal_ablation.scene.microwave.sweeps import publish_sweeps
from thermal_ablation.scene.outputs import Outputs
from thermal_ablation.scene.segments import rgb
from thermal_ablation.scene.store import Store

_ANTENNA_COLOR = "#56b4e9"


def demo_job(store: Store, seed: int = 0) -> Job:
    setup = neck_phantom()

    def publish(treatment: Treatment) -> None:
        outputs, regions = Outputs(store.scene, inputs.MODULE), {region.name: region for region in setup.regions}
        for label, name in enumerate(setup.tissues, 1):
            region = regions.get(name)
            color = UNKNOWN_COLOR if region is None else TUMOR_COLOR if region.is_target else STRUCTURE_COLOR
            mask = setup.anatomy.with_array(setup.anatomy.array == label, name)
            segment = outputs.segment("tissues", "Neck phantom", name, mask, color)
            style_segment(segment, opacity_3d=0)
            segment.node.GetDisplayNode().SetSegmentVisibility(name, region is not None)
            inputs.set_limits(segment, region.limits_c if region else ())
        antennas = outputs.node("antennas", "vtkMRMLMarkupsFiducialNode", "Antennas")
        antennas.GetDisplayNode().SetSelectedColor(*rgb(_ANTENNA_COLOR))
        for port, point_ras in enumerate(setup.antennas_ras.tolist(), 1):
            antennas.AddControlPoint(point_ras, str(port))
        store.set_node("segmentation", outputs.find("tissues"))
        store.set_node("antennas", antennas)
        store.set_settings(setup.settings, MonitorSettings())
        publish_sweeps(store, [treatment.baseline], treatment.sweeps, setup.settings, "Simulated sweeps")
        publish_permittivity(inputs.outputs_of(store), setup)

    return Job(lambda progress: simulate_treatment(setup, replace(DEMO, seed=seed), progress), publish)
