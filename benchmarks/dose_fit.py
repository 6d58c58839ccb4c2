"""Dose-model fitting on simulated cohorts: how often each interval holds the truth, and speed."""

import numpy as np
from scipy.optimize import minimize
from timing import best_cpu_s

from thermal_ablation.dose.fit.analysis import Identifiability
from thermal_ablation.dose.fit.cases import Patch, label_case
from thermal_ablation.dose.fit.histories import Histories
from thermal_ablation.dose.fit.likelihood import Likelihood
from thermal_ablation.dose.fit.profile import BoundaryProfile
from thermal_ablation.dose.fit.simulate import SIMILAR_BURNS_S, VARIED_BURNS_S, simulate_cohort
from thermal_ablation.dose.heating import laser_rise_c
from thermal_ablation.dose.models import MODELS
from thermal_ablation.workflows.dose_fit import fit_dose_models

TRUE_KJ_MOL = {"inner": 162, "outer": 445}


def paper_fit(subjects: list[list[Patch]], boundary: str) -> tuple[float, float]:
    """The estimate and its standard error."""
    labelled = [(patch.histories, patch.labels[boundary]) for patches in subjects for patch in patches]
    likelihood = Likelihood(
        Histories.joined([histories[labels.fitted] for histories, labels in labelled]),
        np.concatenate([labels.inside[labels.fitted] for _, labels in labelled]),
    )
    search = likelihood.maximize()
    covariance = likelihood.covariance(search)
    return likelihood.parameters(search)[1], np.nan if covariance is None else np.sqrt(covariance[0, 0])


def coverage(title: str, subject_count: int, burns_s: tuple[float, float], cohorts: int = 100) -> None:
    rows: dict[str, list[list[float]]] = {boundary: [] for boundary in TRUE_KJ_MOL}
    for seed in range(1000, 1000 + cohorts):
        subjects = [label_case(case) for case in simulate_cohort(seed, subject_count, burns_s)]
        for boundary, found in rows.items():
            profile = BoundaryProfile(subjects, boundary)
            judged = Identifiability.of(profile)
            found.append(
                [
                    profile.optimum().energy_kj_mol,
                    *(judged.interval_kj_mol or ()),
                    bool(judged.doubt),
                    *paper_fit(subjects, boundary),
                ]
            )
    for boundary, truth in TRUE_KJ_MOL.items():
        estimate, low, high, flagged, paper, error = np.transpose(rows[boundary])
        holds = (low <= truth) & (truth <= high)
        print(
            f"{title}, {boundary}: median {np.median(estimate):.0f}, interval {np.median(low):.0f} to "
            f"{np.median(high):.0f} "
            f"holds {holds.mean():.0%} ({np.count_nonzero(holds[flagged == 0])} of the "
            f"{np.count_nonzero(flagged == 0)} not flagged); "
            f"the paper's {np.median(paper):.0f} ± {1.96 * np.nanmedian(error):.0f} holds "
            f"{np.mean(abs(paper - truth) <= 1.96 * error):.0%}"
        )


def drawn_labels() -> None:
    cohorts = [[label_case(case) for case in simulate_cohort(seed, labels="drawn")] for seed in range(1000, 1020)]
    for boundary, truth in TRUE_KJ_MOL.items():
        errors = [abs(paper_fit(subjects, boundary)[0] / truth - 1) for subjects in cohorts]
        print(f"Drawn labels, {boundary}: off by {np.mean(errors):.0%} on average, {max(errors):.0%} at worst")


def speed() -> None:
    rng, times_s = np.random.default_rng(0), 6.0 * np.arange(100)
    burns = [laser_rise_c(rng.uniform(-9, 9, (1000, 3)), times_s, burn_s, 55) for burn_s in (60, 100, 180, 300, 480)]
    temperatures_c = 37 + np.hstack(burns).astype(float)
    warmth = (1 / 316.5 - 1 / (temperatures_c + 273.15)) / 8.314e-3
    inside = rng.random(5000) < MODELS["outer"].damage_probability(
        6 * np.exp(MODELS["outer"].log_reference_rate + 445 * warmth).sum(axis=0)
    )

    def plain_cost(point: np.ndarray) -> float:
        logit = point[2] * (1 - np.exp(-6 * np.exp(point[0] + 100 * point[1] * warmth).sum(axis=0)) - point[3])
        return float(np.sum(np.logaddexp(0, logit) - inside * logit))

    def ours() -> float:
        likelihood = Likelihood(Histories.of(temperatures_c, times_s), inside)
        return likelihood.parameters(likelihood.maximize())[1]

    (plain_s, plain), (our_s, found) = (
        best_cpu_s(lambda: minimize(plain_cost, [-11.87, 6.28, 8, 0.5], method="BFGS")),
        best_cpu_s(ours),
    )
    print(
        f"One fit: {our_s:.2f} s, {plain_s / our_s:.1f}x BFGS with numerical gradients ({found:.1f} against "
        f"{100 * plain.x[1]:.1f} kJ/mol)"
    )
    for count in (5, 50):
        cases = list(simulate_cohort(0, count))
        print(f"Whole analysis, {count} subjects: {best_cpu_s(lambda cases=cases: fit_dose_models(cases), 1)[0]:.1f} s")  # type: ignore[misc]


if __name__ == "__main__":
    speed()
    drawn_labels()
    coverage("5 varied burns", 5, VARIED_BURNS_S)
    coverage("5 similar burns", 5, SIMILAR_BURNS_S)
    coverage("12 varied burns", 12, VARIED_BURNS_S)
