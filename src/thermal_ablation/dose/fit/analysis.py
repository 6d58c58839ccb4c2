"""Everything that is fitted for one boundary, and how far to trust it."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from thermal_ablation.dose.fit.cases import Patch
from thermal_ablation.dose.fit.histories import HIGHEST_KJ_MOL, LOWEST_KJ_MOL, Histories
from thermal_ablation.dose.fit.likelihood import PARAMETERS, Likelihood
from thermal_ablation.dose.fit.profile import BoundaryProfile, Optimum
from thermal_ablation.dose.fit.scores import Score, score
from thermal_ablation.dose.fit.thresholds import Separation, separate
from thermal_ablation.dose.models import LITERATURE_MODELS, MODELS, DoseModel
from thermal_ablation.progress import Progress, no_progress

_LEAST_DURATION_RATIO = 2.0
_WIDEST_INTERVAL_RATIO = 5.0
CLINICAL_MODELS = (
    MODELS["henriques"],
    *(DoseModel(f"CEM43 {level}", "cem43", level) for level in (2, 10, 60, 240)),
)


@dataclass(frozen=True)
class Identifiability:
    """`doubt` says why the data cannot identify the activation energy; it is empty if they can."""

    interval_kj_mol: tuple[float, float] | None
    doubt: str

    @classmethod
    def of(cls, profile: BoundaryProfile) -> "Identifiability":
        interval = profile.interval_kj_mol()
        if interval is None:
            return cls(None, "there are fewer than three subjects")
        if profile.durations_s.max() < _LEAST_DURATION_RATIO * profile.durations_s.min():
            return cls(interval, "the burns are all of similar length")
        low, high = interval
        is_open = low <= LOWEST_KJ_MOL or high >= HIGHEST_KJ_MOL or high > _WIDEST_INTERVAL_RATIO * low
        return cls(interval, "very different energies fit the boundaries equally well" if is_open else "")


@dataclass(frozen=True)
class BoundaryFit:
    """`model` fits the boundary's position; `paper_model` is the paper's maximum-likelihood estimate."""

    boundary: str
    model: DoseModel
    paper_model: DoseModel
    identifiability: Identifiability
    profile: BoundaryProfile
    likelihood: Likelihood
    search: np.ndarray
    pixel_count: int
    separations: dict[str, Separation]
    resampled_kj_mol: dict[str, tuple[float, float] | None]
    scores: dict[str, Score]
    held_out_scores: dict[str, Score]
    against_clinical: dict[str, Score]

    @property
    def at_bounds(self) -> list[str]:
        return [name for name, is_at in zip(PARAMETERS, self.likelihood.at_bounds(self.search), strict=True) if is_at]

    @property
    def is_separable(self) -> bool:
        return self.separations["omega"].accuracy == 1


def fit_boundary(
    subjects: Sequence[Sequence[Patch]], boundary: str, resamples: int, seed: int = 0, progress: Progress = no_progress
) -> BoundaryFit:
    """`subjects` holds each subject's patches."""
    patches = [patch for subject in subjects for patch in subject]
    histories = Histories.joined([patch.histories[patch.labels[boundary].fitted] for patch in patches])
    inside = np.concatenate([patch.labels[boundary].inside[patch.labels[boundary].fitted] for patch in patches])
    counts = [sum(int(patch.labels[boundary].fitted.sum()) for patch in subject) for subject in subjects]
    likelihood, profile = Likelihood(histories, inside), BoundaryProfile(subjects, boundary)
    search, identifiability = likelihood.maximize(), Identifiability.of(profile)
    title = boundary.capitalize()

    def paper_model(found: np.ndarray, rows: np.ndarray) -> DoseModel:
        log_rate, energy_kj_mol, k, fc50 = likelihood.parameters(found).tolist()
        level = separate(histories.log_dose(energy_kj_mol)[rows] + log_rate, inside[rows]).threshold
        return DoseModel(
            f"{title}, the paper's fit", "arrhenius", float(np.exp(level)), energy_kj_mol, log_rate, k, fc50
        )

    def distance_model(optimum: Optimum) -> DoseModel:
        return DoseModel(f"{title}, fitted", "arrhenius", 1.0, optimum.energy_kj_mol, -optimum.log_dose)

    models = [distance_model(profile.optimum()), paper_model(search, np.ones_like(inside))]
    separations = {
        "omega": separate(
            histories.log_dose(models[1].activation_energy_kj_mol) + models[1].log_reference_rate, inside
        ),
        "cem43": separate(np.log(np.maximum(histories.cem43, 1e-30)), inside),
        "peak": separate(histories.peak_c, inside),
    }
    thresholded = [
        DoseModel("CEM43, best threshold", "cem43", float(np.exp(separations["cem43"].threshold))),
        DoseModel("Critical temperature, best threshold", "peak", separations["peak"].threshold),
    ]

    names, draws = [subject[0].subject for subject in subjects], []
    held_out: dict[str, tuple[DoseModel, DoseModel]] = {}
    for index, name in enumerate(names if len(names) > 1 else ()):
        progress(0.3 * index / len(names), f"{title}: leaving one out")
        weights = 1.0 - np.eye(len(names))[index]
        rows = np.repeat(weights, counts)
        held_out[name] = (
            distance_model(profile.optimum(weights)),
            paper_model(likelihood.maximize(rows, search), rows > 0),
        )
    rng = np.random.default_rng(seed)
    for draw in range(resamples if len(names) > 2 else 0):
        progress(0.3 + 0.5 * draw / resamples, f"{title}: resampling subjects")
        weights = rng.multinomial(len(names), np.full(len(names), 1 / len(names))).astype(float)
        found = likelihood.maximize(np.repeat(weights, counts), search)
        draws.append((profile.optimum(weights).energy_kj_mol, likelihood.parameters(found)[1]))
    intervals = [tuple(each) for each in np.percentile(draws, [2.5, 97.5], axis=0).T] if draws else [None, None]

    def score_of(model: DoseModel, against: DoseModel | None = None) -> Score:
        progress(0.9, f"{title}: scoring")
        return score(patches, boundary, lambda subject: model, against)

    def held_out_score(which: int) -> Score:
        return score(patches, boundary, lambda subject: held_out[subject][which])

    caution = _caution(identifiability, profile)
    everyone = dict.fromkeys([*models, *thresholded, *CLINICAL_MODELS, *LITERATURE_MODELS.values()])
    return BoundaryFit(
        boundary,
        dataclasses.replace(models[0], caution=caution),
        dataclasses.replace(models[1], caution=caution),
        identifiability,
        profile,
        likelihood,
        search,
        len(inside),
        separations,
        {"profile": intervals[0], "paper": intervals[1]},
        {model.label: score_of(model) for model in everyone},
        {model.label: held_out_score(which) for which, model in enumerate(models) if held_out},
        {clinical.label: score_of(models[1], clinical) for clinical in CLINICAL_MODELS},
    )


def _caution(identifiability: Identifiability, profile: BoundaryProfile) -> str:
    if not identifiability.doubt:
        return ""
    return (
        "This model's cases did not identify its activation energy. It holds only for burns like theirs, "
        "which kept the boundary near its peak temperature "
        f"for {profile.durations_s.min():.0f} to {profile.durations_s.max():.0f} s."
    )
