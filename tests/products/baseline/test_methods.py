from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from scipy.special import expit

from products.baseline import network, paper
from products.baseline.flagging import Output, Source
from products.baseline.learners import fit_logistic, group_importances
from products.baseline.readers.weather import read_weather
from products.baseline.simulator import GASES, SITE, simulate_pressure, simulate_record
from products.baseline.skill import mcc
from products.baseline.weather_model import beats_always_baseline
from seafret.config import parse_config
from seafret.netcdf import from_netcdf, to_netcdf
from seafret.periods import Window
from seafret.science import science_of
from tests.support import raw_file


def science(labels=True, **keys):
    table = {"observations": {"path": "x"}, **({"labels": {"path": "x"}} if labels else {}), **keys}
    return science_of(parse_config({"baseline": {"mhd": table}}, Path("seafret.toml")).one("baseline.mhd"))


@pytest.fixture(scope="module")
def inputs():
    times = np.arange("2018-12-20", "2020-07-01", 6, dtype="datetime64[h]").astype("datetime64[ns]")
    pressure = simulate_pressure(times, SITE, 3)
    record = simulate_record(times[times >= np.datetime64("2019")], pressure, SITE, 3)
    axes = ("time", "species")
    return {
        "observations": xr.Dataset(
            {"mole_fraction": (axes, record[list(GASES)])}, {"time": record.index, "species": list(GASES)}
        ),
        "labels": xr.Dataset({"baseline": (axes, record[["baseline"]])}, {"time": record.index, "species": ["*"]}),
        "weather": read_weather(raw_file(bytes(pressure.to_netcdf(engine="netcdf4")), settings=SITE)),
    }


def trained_and_tried(flags, inputs, change=lambda training: training):
    training, test = (flags.examples(inputs, Window.of_period(year)) for year in ("2019", "2020"))
    method = flags.method(flags.settings.method)
    weights = from_netcdf(to_netcdf(method.fit(change(training))))
    return weights, test, method.predict(weights, test)


def test_default_learns_calibrated_weather_flags_that_all_species_share(inputs):
    weights, test, predictions = trained_and_tried(science(), inputs)
    truth, chance = test["label"].values[:, 0] == 1, predictions[:, 0, Output.WEATHER_PROBABILITY]
    assert mcc(truth, predictions[:, 0, Output.WEATHER_BASELINE] == 1) > 0.75
    assert chance.mean() == pytest.approx(truth.mean(), abs=0.05)
    np.testing.assert_array_equal(*predictions[..., Output.WEATHER_BASELINE].T)
    assert (predictions[..., Output.SOURCE] == Source.WEATHER_AND_RECORD).all()
    assert weights["importance"].idxmax().item() == "trajectories"


def test_weather_that_says_nothing_of_a_species_gives_it_no_weather_flag(inputs):
    def with_random_labels_for_one(training):
        training["label"][:, 0] = np.random.default_rng(0).random(training.sizes["example"]) < 0.8
        return training

    _, _, predictions = trained_and_tried(science(), inputs, with_random_labels_for_one)
    assert np.isnan(predictions[:, 0, Output.WEATHER_BASELINE :]).all()
    assert (predictions[:, 0, Output.SOURCE] == Source.RECORD).all()
    assert np.isfinite(predictions[:, 1]).all()


@pytest.mark.parametrize("classifier", ["mlp", "random_forest", "gradient_boosting"])
def test_paper_classifiers_learn_and_their_flag_is_the_recommended_one(inputs, classifier, monkeypatch):
    monkeypatch.setattr(paper, "ALTERNATIVES", {"longest_lag": (0,), "baseline_weight": (2.0,)})
    _, test, predictions = trained_and_tried(science(method="paper", classifier=classifier), inputs)
    assert mcc(test["label"].values[:, 0] == 1, predictions[:, 0, Output.WEATHER_BASELINE] == 1) > 0.4
    np.testing.assert_array_equal(predictions[..., Output.BASELINE], predictions[..., Output.WEATHER_BASELINE])


def test_paper_tuning_finds_a_long_lag_and_resamples_no_validation_row():
    rng = np.random.default_rng(0)
    x, times = rng.normal(size=(1500, 2)), np.arange(1500).astype("datetime64[D]")
    fitted = paper.Tuned("gradient_boosting").fit(x, ["u10_0", "u10_0_72h"], 1.0 * (x[:, 1] > 1), times)
    assert fitted.weights["longest_lag"] == 72
    np.testing.assert_array_equal(np.flatnonzero(np.isfinite(fitted.held_out)), np.arange(900, 1500))


def test_undersampling_drops_only_other_air():
    truth = np.arange(1000) < 100
    kept = paper.undersampled(truth, 0.4)
    assert (kept[truth].all(), kept.sum()) == (True, 250)
    assert paper.undersampled(truth, 0.05).all()


def test_scaling_is_by_variable_and_not_by_column():
    centre, spread = network.variable_scaling(np.array([[0.0, 4, 7], [0, 4, 9]]), ["u10_0", "u10_1_6h", "sp_0"])
    assert (centre.tolist(), spread.tolist()) == ([2, 2, 8], [2, 2, 1])


def test_statistical_labels_are_settled_and_blind_to_data_after_train_until(inputs):
    flags = science(labels=False, train_until="2020-03-31")
    examples = flags.examples(inputs, Window.of_period("2020"))
    days = np.unique(examples["time"].values.astype("datetime64[D]"))
    assert days[np.r_[np.diff(days).astype(int) > 1, True]].astype(str).tolist() == ["2020-01-31", "2020-05-01"]
    assert "statistical" in examples.attrs["label_source"]


@pytest.mark.parametrize(("share", "flip", "wins"), [(0.7, 0.1, True), (0.25, 0.5, False), (0.98, 0.1, False)])
def test_beating_always_baseline_takes_skill_and_fewer_mistakes(share, flip, wins):
    rng = np.random.default_rng(1)
    truth = rng.random(2000) < share
    flags = truth ^ (rng.random(2000) < flip)
    assert beats_always_baseline(truth, flags, np.arange(2000).astype("datetime64[D]")) == wins


def test_logistic_fit_recovers_its_terms():
    x = np.random.default_rng(0).normal(5, 2, (500, 2))
    np.testing.assert_allclose(fit_logistic(x, expit(1 + x @ [0.5, -1]), 1e-6), [1, 0.5, -1], atol=1e-3)


def test_importance_falls_on_the_group_that_is_used():
    x = np.random.default_rng(0).normal(size=(400, 3))
    falls = group_importances(lambda rows: rows[:, 1], 0, x, ["u10_0", "v850_3_6h", "hour"], x[:, 1] > 0)
    np.testing.assert_allclose(falls, [0, 0.5, np.nan, np.nan, 0, np.nan], atol=0.05)
