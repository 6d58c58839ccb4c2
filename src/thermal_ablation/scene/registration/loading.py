"""Choosing inputs: the simulated case, or by name from the console."""

from typing import Any

from thermal_ablation.registration import RegistrationSettings
from thermal_ablation.registration.nonperfused import NonperfusedSettings
from thermal_ablation.registration.simulate import Visits, simulate_visits
from thermal_ablation.report.slices import TUMOR_COLOR
from thermal_ablation.scene.display import style_segment
from thermal_ablation.scene.job import Job
from thermal_ablation.scene.outputs import Outputs
from thermal_ablation.scene.registration import nonperfused, visits
from thermal_ablation.scene.registration.visits import VisitStore
from thermal_ablation.scene.segments import Segment
from thermal_ablation.scene.store import Store
from thermal_ablation.workflows.assessment import MarginSettings


def choose(store: Store, **choices: Any) -> None:
    """Set inputs and settings by name, as the panel would."""
    for role in {"fixed", "moving", "contrast"} & choices.keys():
        store.set_node(role, choices.pop(role))
    visit = VisitStore(store)
    for role in {"fixed_landmarks", "moving_landmarks"} & choices.keys():
        visit.set_node(role, choices.pop(role))
    for role in {"tumor", "zone", "structures", "fixed_mask", "moving_mask"} & choices.keys():
        chosen = choices.pop(role) or []
        (visit if role.endswith("mask") else store).set_segments(
            role, [chosen] if isinstance(chosen, Segment) else chosen
        )
    store.change_settings(choices, RegistrationSettings, MarginSettings, NonperfusedSettings)


def demo_job(store: Store, seed: int = 0) -> Job:
    def publish(case: Visits) -> None:
        outputs = Outputs(store.scene, visits.MODULE)
        after, before = outputs.volume("after", case.after), outputs.volume("before", case.before)
        tumor = outputs.segment("anatomy", "Simulated anatomy", "tumor", case.tumor, TUMOR_COLOR)
        style_segment(tumor, opacity_3d=0)
        visits.assign(tumor.node, before)
        lists = {}
        for role in ("fixed", "moving"):
            name = f"{role}_landmarks"
            lists[name] = outputs.node(name, "vtkMRMLMarkupsFiducialNode", f"Simulated {role} landmarks")
            for number, point_ras in enumerate(getattr(case.landmarks, f"{role}_ras"), start=1):
                lists[name].AddControlPoint(point_ras.tolist(), str(number))
            lists[name].SetDisplayVisibility(False)
        choose(store, fixed=after, moving=before, contrast=None, tumor=tumor, zone=None, structures=None, **lists)
        store.set_settings(NonperfusedSettings())
        nonperfused.empty_seed(store).AddControlPoint(case.nonperfused_center_ras.tolist())
        store.set_answer(None)

    return Job(lambda progress: simulate_visits(seed=seed), publish)
