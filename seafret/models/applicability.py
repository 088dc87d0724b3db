"""The two flags that say how far an estimate may be trusted."""

import numpy as np
import xarray as xr

from seafret.config import Series
from seafret.metadata import flag_attributes
from seafret.models.registry import REFERENCE
from seafret.science import Model

MARGIN = 0.1
"""Of a feature's range in training. Fresh data passes a sample's extremes now and then."""


def feature_ranges(examples: xr.Dataset) -> xr.Dataset:
    features = examples["features"]
    return xr.Dataset({"feature_low": features.min("example"), "feature_high": features.max("example")})


def applicability_flags(model: Model, series: Series, features: xr.DataArray) -> xr.Dataset:
    """`features` lies along `time` and `feature`. The reference has seen nothing, and sets neither flag."""
    seen = unfamiliar = xr.zeros_like(features["time"], dtype=bool)
    if model.card and model.method != REFERENCE:
        first, last = (np.datetime64(time) for time in (model.card.first_example, model.card.last_example))
        seen = (features["time"] >= first) & (features["time"] <= last) & (model.card.series == series.name)
        low, high = model.weights["feature_low"], model.weights["feature_high"]
        margin = MARGIN * (high - low)
        unfamiliar = ((features < low - margin) | (features > high + margin)).any("feature")
    in_period = flag_attributes(
        "within the model's training period",
        ("no", "yes"),
        "Estimates there are not independent of the labels.",
    )
    outside = flag_attributes(
        "input outside what the model has seen",
        ("no", "yes"),
        "A feature lies well beyond its range in training.",
    )
    return xr.Dataset(
        {
            "in_training_period": ("time", seen.values.astype(np.int8), in_period),
            "outside_training_range": ("time", unfamiliar.values.astype(np.int8), outside),
        }
    )
