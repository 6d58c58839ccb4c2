"""Run inside desktop Slicer: one case through the modules with no file between, then a second, and reopening."""

import tempfile

import numpy as np
import slicer
from scipy import ndimage

from thermal_ablation.geometry import Volume
from thermal_ablation.scene.dose import fitting, inputs
from thermal_ablation.scene.npv.inputs import needed_inputs
from thermal_ablation.scene.outputs import Outputs
from thermal_ablation.scene.segments import mask_from_segment
from thermal_ablation.scene.volumes import series_from_node, volume_from_node

dose, visits = (slicer.util.getModuleLogic(name) for name in ("DoseModelFit", "ThermalAblationAssessment"))
SHIFT_RAS = np.array([3.0, 0, -2])

dose.loadDemo(0)
predicted = dose.computeDose()
first, made, tumor = dose.store.node("source"), inputs.outputs_of(dose.store), dose.store.segment("tumor")
margin_mm = predicted.values["minimal_margin_mm"]

# Days later the patient lies elsewhere, and the predicted lesion takes up no contrast.
magnitude = series_from_node(dose.store.node("magnitude"))
lesion = mask_from_segment(made.find_segment("lesion", "lesion")).array
moved = np.eye(4)
moved[:3, 3] = SHIFT_RAS
scans, grid = Outputs(slicer.mrmlScene, "test"), magnitude.grid.moved(moved)
before = scans.volume("before", Volume(magnitude.frames[0], magnitude.grid, "Day 0"))
tissue = ndimage.grey_closing(magnitude.frames[1], (1, 1, 7))
later = scans.volume("later", Volume(np.where(lesion, 0.35, 1) * tissue, grid, "Day 3"))
registration = visits.register(before, later, method="rigid")
assert not registration.quality.failed, registration.quality.failures
assert np.allclose(volume_from_node(later).grid.center_ras, magnitude.grid.center_ras, atol=0.5)

for node in (tumor.node, made.find("lesion")):
    visits.assignToVisit(node, before)
center_ras = magnitude.grid.to_ras(np.argwhere(lesion).mean(axis=0))
observed = visits.segmentNonperfused(center_ras, contrast=later)
for zone in (observed, made.find_segment("lesion", "lesion")):
    visits.assess(tumor=tumor, zone=zone)
    assert abs(visits.store.answer.numbers[0].value - margin_mm) < 0.7, visits.store.answer

# An outline from the later scan brings the registration's error into the Dose tab.
assert inputs.targets_of(dose.store).settings.alignment_error_mm == 0
from_later = dose.computeDose(tumor=observed)
assert 0.5 < from_later.targets.settings.alignment_error_mm < 5
assert "alignment error" in from_later.answer.headline
dose.computeDose(tumor=tumor)

visits.npv.loadDemo()
maps = {"dose": made.find("dose 0"), "max_temperature": made.find("peak")}
scales = {"t2_pre": 0.042, "t2_post": 0.042}  # The magnitude stands in for every scan, in the units that each has.
given = {
    name: maps.get(name)
    or scans.volume(name, Volume(magnitude.frames[index] * scales.get(name, 1.2), magnitude.grid, name))
    for index, name in enumerate(needed_inputs(visits.npv.store))
}
visits.npv.predict(tumor=tumor, allow_simulated_model=True, **given)
assert "simulations" in str(visits.npv.store.answer)

core = made.find_segment("models", "model 2")
dose.addCase("First", made.find("temperature"), core=core, ring=observed)
fitted = dose.fitModels()
assert fitted.outer.scores[fitted.outer.model.label].dice > 0.9

dose.loadDemo(1)
dose.useModel(fitted.outer.model)
second = dose.computeDose()
assert any("did not identify" in warning for warning in second.answer.warnings)
assert np.array_equal(mask_from_segment(made.find_segment("lesion", "lesion")).array, lesion)

name = first.GetName()
with tempfile.TemporaryDirectory() as folder:
    assert slicer.util.saveScene(f"{folder}/both.mrb")
    slicer.mrmlScene.Clear()
    slicer.util.loadScene(f"{folder}/both.mrb")
assert dose.store.is_answer_current(inputs.answer_fingerprint(dose.store))
assert dose.fitStore.is_answer_current(fitting.cohort_fingerprint(dose.fitStore))
again = dose.computeDose(slicer.util.getNode(name), "phase", model="cem43")
assert abs(again.values["minimal_margin_mm"] - margin_mm) < 0.01
assert len(slicer.util.getNodes("Predicted lesion*")) == 2
print("All passed")
