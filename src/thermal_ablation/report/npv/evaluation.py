"""What cross-validation found, always beside what a network has to beat."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, astuple, replace
from typing import Any

from thermal_ablation.npv.model import SIMULATED_LABEL, Model
from thermal_ablation.npv.scores import BASELINES, mean_of
from thermal_ablation.npv.statistics import Comparison, compare_models
from thermal_ablation.npv.trial import Trial
from thermal_ablation.report.content import Answer, Number, Report, Status, Table
from thermal_ablation.report.npv.plots import explained_variance, learning_curves, paired_dice

_SCORE_COLUMNS = ("Dice", "MDA (mm)", "95% distance (mm)", "Dice, reduced volume", "MDA, reduced volume (mm)")
_PAIR_COLUMNS = ("First", "Second", "Mean difference", "Median difference", "Wilcoxon p", "With Holm", "Paired t p")
_MEASURES = {"dice": "Dice", "mda_mm": "MDA (mm)"}
_SIGNIFICANT = 0.05


def training_report(model: Model, trial: Trial, warnings: Sequence[str]) -> Report:
    report = evaluation_report(trial, {}, [*warnings, *model.weaknesses])
    numbers = [*report.answer.numbers, Number("Boundary error", model.boundary_error_mm, "mm")]
    answer = replace(report.answer, numbers=numbers)
    return replace(report, title="NPV model", answer=answer, values={**report.values, "model": model.summary})


def evaluation_report(main: Trial, comparisons: Mapping[str, Mapping[str, Trial]], warnings: Sequence[str]) -> Report:
    dice = _dice_by_subject(main)
    against_dose = compare_models({name: dice[name] for name in ("Network", BASELINES["dose"]) if name in dice})
    values = {
        "simulated": main.simulated,
        **_trial_values(main),
        "baselines": {name: asdict(score) for name, score in main.baseline_means.items()},
        "against_dose": asdict(against_dose.pairs[0]) if against_dose else None,
        "comparisons": {},
    }
    pictures = [
        paired_dice("The network beside its baselines.", dice),
        learning_curves(main),
        *explained_variance(main),
    ]
    tables = [_means_table(main), *_subject_tables(main)]
    for name, trials in comparisons.items():
        tests = {measure: compare_models(_by_subject(trials, measure)) for measure in _MEASURES}
        values["comparisons"][name] = {
            "models": {label: _trial_values(trial) for label, trial in trials.items()},
            "tests": {measure: test and asdict(test) for measure, test in tests.items()},
        }
        if trials:
            pictures.append(paired_dice(f"Comparison of {name}.", _by_subject(trials, "dice")))
            tables += _comparison_tables(name, trials, tests)
    answer = _answer(main, against_dose, warnings)
    return Report("NPV evaluation", answer, values, pictures, tables, [main.settings])


def _answer(trial: Trial, against_dose: Comparison | None, warnings: Sequence[str]) -> Answer:
    test, count = trial.test, len(trial.held_out)
    headline, status = f"The network was tested on {count} held-out subjects.", Status.INFO
    if against_dose:
        pair = against_dose.pairs[0]
        evidence = f"{against_dose.subjects} held-out subjects (Wilcoxon p = {pair.wilcoxon_p:.2g})"
        if pair.mean_difference <= 0:
            headline, status = f"The network does not beat the dose threshold on {evidence}.", Status.BAD
        elif pair.wilcoxon_p < _SIGNIFICANT:
            headline, status = f"The network beats the dose threshold on {evidence}.", Status.GOOD
        else:
            headline = f"The network is ahead of the dose threshold on {evidence}, but that may be chance."
            status = Status.UNCERTAIN
    numbers = [Number("Held-out Dice", test.dice, decimals=2), Number("Held-out MDA", test.mda_mm, "mm")]
    numbers += [
        Number(f"{BASELINES[name]}, Dice", each.dice, decimals=2) for name, each in trial.baseline_means.items()
    ]
    if undefined := sum(score.mda_mm is None for score in trial.held_out.values()):
        warnings = [*warnings, f"Mean distances leave out {undefined} of {count} subjects, for an empty mask."]
    return Answer(f"{headline} ({SIMULATED_LABEL}.)" if trial.simulated else headline, status, numbers, warnings)


def _trial_values(trial: Trial) -> dict[str, Any]:
    return {
        "test": asdict(trial.test),
        "training": asdict(trial.training),
        "subjects": [
            {
                "subject": name,
                **asdict(score),
                "overstated_margin_mm": trial.overstated_margins_mm[name],
                "baselines": {kind: asdict(each) for kind, each in trial.baselines[name].items()},
            }
            for name, score in trial.held_out.items()
        ],
        "folds": [
            {
                **asdict(fold.split),
                "stopped_after": fold.state.stopped_after,
                "threshold": fold.state.threshold,
                "explained_variance": fold.state.explained_variance,
            }
            for fold in trial.folds
        ],
    }


def _by_subject(trials: Mapping[str, Trial], measure: str) -> dict[str, list[float | None]]:
    return {name: [getattr(score, measure) for score in trial.held_out.values()] for name, trial in trials.items()}


def _dice_by_subject(trial: Trial) -> dict[str, list[float | None]]:
    dice = _by_subject({"Network": trial}, "dice")
    for name in trial.baseline_means:
        dice[BASELINES[name]] = [each[name].dice if name in each else None for each in trial.baselines.values()]
    return dice


def _baseline_rows(trial: Trial) -> list[tuple[Any, ...]]:
    return [(BASELINES[name], *astuple(score)) for name, score in trial.baseline_means.items()]


def _means_table(trial: Trial) -> Table:
    rows = [("Network, test subjects", *astuple(trial.test)), ("Network, training subjects", *astuple(trial.training))]
    return Table("Mean scores", ("", *_SCORE_COLUMNS), [*rows, *_baseline_rows(trial)])


def _subject_tables(trial: Trial) -> list[Table]:
    baselines = {name: dice for name, dice in _dice_by_subject(trial).items() if name != "Network"}
    scores = [
        (name, *astuple(score), trial.overstated_margins_mm[name], *others)
        for (name, score), *others in zip(trial.held_out.items(), *baselines.values(), strict=True)
    ]
    folds = [
        (
            ", ".join(fold.split.test),
            ", ".join(fold.split.validation),
            fold.state.stopped_after,
            fold.state.threshold,
            mean_of(fold.scores[name].dice for name in fold.split.training),
            min(len(fold.state.explained_variance), trial.settings.pca_components),
        )
        for fold in trial.folds
    ]
    columns = ("Subject", *_SCORE_COLUMNS, "Margin overstated (mm)", *(f"{name}, Dice" for name in baselines))
    return [
        Table("Held-out subjects", columns, scores),
        Table(
            "Folds", ("Test", "Validation", "Stopped after", "Threshold", "Training Dice", "Deformation modes"), folds
        ),
    ]


def _comparison_tables(name: str, trials: Mapping[str, Trial], tests: Mapping[str, Comparison | None]) -> list[Table]:
    rows = [
        (label, *astuple(trial.test), trial.training.dice, trial.training.mda_mm) for label, trial in trials.items()
    ]
    rows += [(*row, "", "") for row in _baseline_rows(next(iter(trials.values())))]
    tables = [Table(f"Comparison of {name}", ("", *_SCORE_COLUMNS, "Training Dice", "Training MDA (mm)"), rows)]
    for measure, test in tests.items():
        if test:
            anova = test.anova
            found = (
                "undefined" if anova.f is None else f"F{anova.degrees_of_freedom} = {anova.f:.3g}, p = {anova.p:.2g}"
            )
            title = f"{_MEASURES[measure]} across {name}, {test.subjects} subjects. Repeated-measures ANOVA: {found}"
            tables.append(Table(title, _PAIR_COLUMNS, [astuple(pair) for pair in test.pairs]))
    return tables
