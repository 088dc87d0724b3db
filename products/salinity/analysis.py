"""What a method must give for a year's fields to be made from it."""

from collections.abc import Mapping
from typing import NamedTuple, Protocol

import numpy as np
import xarray as xr

from seafret.science import Floats, Method

MONTHS = 12
VERTICAL_SCALE = 1.0
"""Unless it is measured, the correlation of errors falls by e over this many e-folds of depth plus 50 m."""


class Year(NamedTuple):
    examples: xr.Dataset
    """All that the method may learn from, of this year and others."""
    nodes: xr.Dataset
    """The lattice in January, then in February, and so on, along `example`."""
    gyre_weights: Floats
    """By node and level: each node's share in the gyre's mean."""
    en4: xr.Dataset | None
    """EN4's values as examples."""


class Analysis(NamedTuple):
    departure: Floats
    """From the atlas, by month, node and level."""
    error: Floats
    """The standard error of the twelve-month mean, by node and level."""
    gyre_covariance: Floats
    """Of the errors of the gyre's mean, by level, month and month."""
    vertical_correlation: Floats
    uncertainty_terms: Mapping[str, Floats] = {}


class Analyst(Method, Protocol):
    """`predict` gives salinity and its standard error along a last axis, by example and level."""

    def analyse(self, weights: xr.Dataset, year: Year) -> Analysis: ...


def usual_correlation(depths: Floats) -> Floats:
    stretched = np.log(depths + 50)
    return np.exp(-np.abs(np.subtract.outer(stretched, stretched)) / VERTICAL_SCALE)


def remembering(examples: xr.Dataset) -> xr.Dataset:
    """Return the examples in a form that a model's weights can hold."""
    return examples.rename(example="known", time="known_time")


def remembered(weights: xr.Dataset) -> xr.Dataset:
    names = [name for name, variable in weights.data_vars.items() if "known" in variable.dims]
    return weights[names].rename(known="example", known_time="time")
