"""Checking a labelled cohort, and what does not depend on any model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from thermal_ablation.errors import InputError
from thermal_ablation.npv import INPUTS, Case, TrainingSettings
from thermal_ablation.npv.preparation import Reference, Subject, prepare_reference, prepare_subject
from thermal_ablation.npv.scores import Score, baseline_scores
from thermal_ablation.progress import Progress


@dataclass(frozen=True, eq=False)
class Cohort:
    """Each mapping is by subject. `inputs` are those that every subject has."""

    cases: dict[str, Case]
    references: dict[str, Reference]
    baselines: dict[str, dict[str, Score]]
    inputs: tuple[str, ...]

    @property
    def simulated(self) -> bool:
        return any(case.simulated for case in self.cases.values())

    def with_inputs(self, settings: TrainingSettings) -> TrainingSettings:
        """`settings` with its inputs spelt out."""
        return replace(settings, inputs=",".join(settings.input_names or self.inputs))

    def prepare(self, settings: TrainingSettings) -> list[Subject]:
        return [prepare_subject(case, self.references[name], settings) for name, case in self.cases.items()]

    def warnings(self, settings: TrainingSettings) -> list[str]:
        found = []
        if self.simulated:
            found.append("The cohort is simulated. These scores say nothing about real ablations.")
        partial = [
            name for name in INPUTS if name not in self.inputs and any(name in c.images for c in self.cases.values())
        ]
        if partial and not settings.input_names:
            found.append(f"Not used, because some subjects lack them: {', '.join(partial)}.")
        if empty := [name for name, reference in self.references.items() if not reference.npv.array.any()]:
            found.append(f"The npv is empty, and is taken as no lesion, in: {', '.join(empty)}.")
        return found


def check_cohort(cases: Sequence[Case], progress: Progress) -> Cohort:
    _refuse_repeats(cases)
    inputs = tuple(name for name in INPUTS if all(name in case.images for case in cases))
    if not inputs:
        raise InputError("No input is given for every subject. Fill in the missing images, or remove those subjects.")
    references, baselines = {}, {}
    for index, case in enumerate(cases):
        progress(index / len(cases), "Aligning the subjects")
        references[case.subject] = prepare_reference(case)
        baselines[case.subject] = baseline_scores(case, references[case.subject])
    if not any(reference.npv.array.any() for reference in references.values()):
        raise InputError("Every subject's npv is empty, so there is nothing to learn. Check the masks.")
    return Cohort({case.subject: case for case in cases}, references, baselines, inputs)


def _refuse_repeats(cases: Sequence[Case]) -> None:
    """A subject that is there twice would be tested on a network that was trained on it."""
    owners: dict[str, Case] = {}
    names = [case.subject for case in cases]
    for case in cases:
        if names.count(case.subject) > 1:
            raise InputError(f"Two cases are named {case.subject}. Give each subject once, under its own name.")
        for name, fingerprint in case.fingerprints.items():
            owner, image = owners.setdefault(fingerprint, case), case.images[name].array
            # Two sham treatments may well share a blank dose map.
            if owner is not case and image.min() != image.max():
                raise InputError(
                    f"{case.subject}'s {name} is also an image of {owner.subject}. Give each subject once."
                )
