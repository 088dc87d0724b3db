from itertools import count
from types import SimpleNamespace

import lightgbm
import numpy as np
import pytest
from sklearn.ensemble import RandomForestRegressor
from sklearn.tree import DecisionTreeRegressor

from products.ccn import ensemble
from products.ccn.forest import forest_text
from products.ccn.paper import within_three_sigma

RANDOM = np.random.default_rng(0)
FEATURES = RANDOM.normal(size=(300, 12)).astype(np.float32)
TARGET = 5 * FEATURES[:, 3] + 3 * np.abs(FEATURES[:, 9]) + RANDOM.normal(0, 0.1, 300)


@pytest.mark.parametrize("target", [TARGET, np.ones(300)])
def test_stored_forest_predicts_as_scikit_learn_does(target):
    forest = RandomForestRegressor(7, random_state=0).fit(FEATURES[:200], target[:200])
    stored = lightgbm.Booster(model_str=forest_text(forest))
    np.testing.assert_allclose(stored.predict(FEATURES), forest.predict(FEATURES))
    np.testing.assert_allclose(stored.predict(FEATURES, pred_contrib=True).sum(axis=1), forest.predict(FEATURES))


def test_screening_drops_rows_beyond_three_sigma():
    table = np.tile([[1.0, -1], [-1, 1]], (50, 1))
    table[7, 1], table[8, 0] = 50, 2.5
    assert np.flatnonzero(~within_three_sigma(table)).tolist() == [7]


def test_elimination_keeps_what_matters():
    kept = ensemble.select_features(FEATURES, TARGET)
    assert kept[[3, 9]].all()
    assert kept.sum() < 12


@pytest.mark.parametrize(("depths", "tuned"), [((1, 8), True), ((1, 1), False)])
def test_tuning_replaces_the_defaults_only_with_something_better(monkeypatch, depths, tuned):
    monkeypatch.setattr(ensemble, "learner", lambda _, found: DecisionTreeRegressor(**{"max_depth": 2} | found))
    monkeypatch.setitem(ensemble.SEARCH_SPACES, "forest", {"max_depth": depths})
    found = ensemble.tune("forest", FEATURES, TARGET, trials=10, seconds=60)
    assert found["max_depth"] > 3 if tuned else found == {}


def test_tuning_keeps_the_defaults_when_no_trial_ends_in_time(monkeypatch):
    monkeypatch.setattr(ensemble, "time", SimpleNamespace(monotonic=count(step=100).__next__))
    monkeypatch.setattr(ensemble, "learner", lambda *_: pytest.fail("It fitted after the deadline."))
    assert ensemble.tune("forest", FEATURES, TARGET, trials=3, seconds=60) == {}
