import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import mannwhitneyu, ttest_1samp

from seafret.models.contest import duel
from seafret.models.scores import balanced_accuracy, roc_auc
from seafret.models.splits import out_of_fold


class Spy:
    """Predicts each example's own number, negated if its block was in training."""

    def fit(self, examples):
        return examples

    def predict(self, weights, examples):
        return np.where(np.isin(examples["block"], weights["block"]), -1, 1) * examples["number"].values


@given(st.lists(st.integers(0, 12), min_size=1, max_size=40))
def test_no_example_is_predicted_from_its_own_block(blocks):
    numbers = np.arange(1, len(blocks) + 1)
    examples = xr.Dataset({"block": ("example", blocks), "number": ("example", numbers)})
    predicted = out_of_fold(Spy(), examples, examples, lambda found: found["block"].values, 5)
    np.testing.assert_array_equal(predicted, numbers)


@pytest.mark.parametrize("seed", range(8))
def test_duel_is_a_t_test_on_block_means(seed):
    gains = np.random.default_rng(seed).normal(0.6, 1, 8)
    result = duel("rival", np.zeros(80), np.repeat(gains, 10), np.repeat(np.arange(8), 10))
    assert result.won == (ttest_1samp(gains, 0, alternative="greater").pvalue < 0.05)


@given(st.lists(st.integers(0, 5), min_size=1), st.lists(st.integers(0, 5), min_size=1))
def test_auc_is_the_mann_whitney_statistic(positive, negative):
    truth = np.repeat([True, False], [len(positive), len(negative)])
    expected = mannwhitneyu(positive, negative).statistic / (len(positive) * len(negative))
    assert roc_auc(truth, np.array(positive + negative)) == pytest.approx(expected)


def test_balanced_accuracy_weighs_the_classes_alike():
    assert balanced_accuracy(np.array([True, False, False, False]), np.zeros(4, bool)) == 0.5
