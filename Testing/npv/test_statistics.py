import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from thermal_ablation.errors import InputError
from thermal_ablation.npv.folds import split_subjects
from thermal_ablation.npv.statistics import compare_models, holm, repeated_measures_anova


def test_anova_matches_a_comparison_of_two_linear_models():
    table = np.random.default_rng(0).normal(size=(4, 12)) + np.arange(4)[:, None] / 3
    subjects, levels = np.tile(np.eye(12), (4, 1)), np.repeat(np.eye(4), 12, axis=0)[:, 1:]
    reduced, full = (np.linalg.lstsq(x, table.ravel())[1][0] for x in (subjects, np.hstack([subjects, levels])))
    anova = repeated_measures_anova(table)
    assert anova.degrees_of_freedom == (3, 33)
    assert anova.f == pytest.approx((reduced - full) / 3 / (full / 33))


def test_two_models_are_compared_on_the_subjects_that_both_scored():
    first, second = [0.5, 0.62, 0.71, 0.4, 0.9], [0.4, 0.5, 0.7, 0.2, None]
    comparison = compare_models({"a": first, "b": second})
    assert comparison.subjects == 4
    assert comparison.pairs[0].wilcoxon_p == 2 / 2**4
    assert comparison.pairs[0].t_test_p == pytest.approx(stats.ttest_rel(first[:4], second[:4]).pvalue)
    assert comparison.anova.p == pytest.approx(comparison.pairs[0].t_test_p)


def test_equal_models_do_not_differ():
    comparison = compare_models({"a": [0.1, 0.5, 0.0], "b": [0.1, 0.5, 0.0]})
    assert (comparison.anova.p, comparison.pairs[0].wilcoxon_p, comparison.pairs[0].t_test_p) == (None, 1, None)


def test_holm():
    assert holm([0.04, 0.01, 0.03, 0.9]) == pytest.approx([0.09, 0.04, 0.09, 0.9])


@given(st.integers(4, 40), st.integers(2, 50), st.integers(0, 9))
def test_each_subject_has_one_role_in_a_fold_and_is_tested_once(count, folds, seed):
    names = [f"s{number}" for number in range(count)]
    splits = split_subjects(names, folds, seed)
    assert sorted(name for split in splits for name in split.test) == sorted(names)
    assert splits == split_subjects(names[::-1], folds, seed)
    for split in splits:
        assert split.training and split.validation
        assert sorted(split.training + split.validation + split.test) == sorted(names)


def test_twelve_subjects_split_as_in_the_paper():
    splits = split_subjects("abcdefghijkl", 12, 0)
    assert {(len(split.training), len(split.validation), len(split.test)) for split in splits} == {(10, 1, 1)}
    with pytest.raises(InputError, match="3 subjects"):
        split_subjects("ab", 2, 0)
