"""The covariance of departures from the atlas, and the fit of its scales by marginal likelihood.

Each term is a Matérn 3/2 function of distance times a function of time. The priors of the `slow` and
`eddy` terms lie either side of the scales that Sumata et al. (2018) found for the Amerasian Basin.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cho_factor, cho_solve
from scipy.optimize import minimize
from scipy.spatial.distance import cdist

from products.salinity.surroundings import YEAR
from seafret.science import Floats

PRIORS = {
    "lasting_spread": 0.5,
    "lasting_km": 600,
    "slow_spread": 0.5,
    "slow_km": 600,
    "slow_days": 2000,
    "eddy_spread": 0.3,
    "eddy_km": 80,
    "eddy_days": 60,
    "seasonal_spread": 0.2,
    "seasonal_km": 2000,
    "detail_spread": 0.5,
    "detail_km": 1000,
    "noise_spread": 0.1,
}
"""Spreads are in units of a level's typical departure, but that of `detail` is a share of the atlas's detail."""
TERMS = ("lasting", "slow", "eddy", "seasonal", "detail")
LOG_PRIORS = np.log(list(PRIORS.values()))
PRIOR_WIDTH = 0.7
SECOND_HARMONIC = 0.15

Matrix = NDArray[np.floating[Any]]
Scales = dict[str, float]


def as_scales(logarithms: Floats) -> Scales:
    return dict(zip(PRIORS, np.exp(logarithms).tolist(), strict=True))


class Lags(NamedTuple):
    days: Matrix
    season: Matrix

    @classmethod
    def between(cls, first: Floats, second: Floats) -> "Lags":
        days = np.abs(np.subtract.outer(first, second)).astype(np.float32)
        phase = 2 * np.pi / YEAR * days
        return cls(days, (1 - SECOND_HARMONIC) * np.cos(phase) + SECOND_HARMONIC * np.cos(2 * phase))


def distances(first: Floats, second: Floats) -> Matrix:
    return cdist(first, second).astype(np.float32)


def in_space(term: str, scales: Scales, km: Matrix, details: tuple[Floats, Floats]) -> Matrix:
    """The `detail` term is a regression on the atlas's detail, whose slope varies from place to place."""
    reduced = km * (-(3**0.5) / scales[f"{term}_km"])
    values = np.exp(reduced)
    values *= np.subtract(1, reduced, out=reduced)
    values *= scales[f"{term}_spread"] ** 2
    if term == "detail":
        values *= details[0].astype(np.float32)[:, None]
        values *= details[1].astype(np.float32)
    return values


def in_time(term: str, scales: Scales, lags: Lags) -> Matrix:
    if f"{term}_days" in scales:
        return np.exp(lags.days * (-1 / scales[f"{term}_days"]))
    return lags.season if term == "seasonal" else np.broadcast_to(np.float32(1), lags.days.shape)


def terms(scales: Scales, km: Matrix, lags: Lags, details: tuple[Floats, Floats]) -> Iterator[Matrix]:
    for term in TERMS:
        values = in_space(term, scales, km, details)
        values *= in_time(term, scales, lags)
        yield values


def total(parts: Iterator[Matrix]) -> Matrix:
    result = next(parts).copy()
    for part in parts:
        result += part
    return result


def with_noise(scales: Scales, covariance: Matrix) -> Floats:
    noisy = covariance.astype(float)
    noisy[np.diag_indices_from(noisy)] += scales["noise_spread"] ** 2
    return noisy


def misfit(logarithms: Floats, km: Matrix, lags: Lags, detail: Floats, values: Floats) -> tuple[float, Floats]:
    """Return minus the log posterior of the scales, and its gradient (Rasmussen and Williams 2006, eq. 5.9)."""
    scales = as_scales(logarithms)
    parts = list(terms(scales, km, lags, (detail, detail)))
    factor = cho_factor(with_noise(scales, total(iter(parts))), check_finite=False)
    inverse = cho_solve(factor, np.eye(values.size), check_finite=False)
    solved = inverse @ values
    sensitivity = (inverse - np.outer(solved, solved)).astype(np.float32) / 2
    slopes = {"noise_spread": 2 * scales["noise_spread"] ** 2 * np.trace(sensitivity)}
    for term, part in zip(TERMS, parts, strict=True):
        weighted, reduced = sensitivity * part, km * (3**0.5 / scales[f"{term}_km"])
        slopes[f"{term}_spread"] = 2 * weighted.sum()
        slopes[f"{term}_km"] = np.vdot(weighted, reduced**2 / (1 + reduced))
        if f"{term}_days" in scales:
            slopes[f"{term}_days"] = np.vdot(weighted, lags.days) / scales[f"{term}_days"]
    strain = (logarithms - LOG_PRIORS) / PRIOR_WIDTH
    cost = values @ solved / 2 + np.log(np.diag(factor[0])).sum() + strain @ strain / 2
    return float(cost), np.array([slopes[name] for name in PRIORS]) + strain / PRIOR_WIDTH


def fit_scales(places: Floats, days: Floats, detail: Floats, values: Floats) -> Floats:
    """Return the logarithms of the most probable scales, in the order of PRIORS."""
    if not values.size:
        return LOG_PRIORS
    return minimize(
        misfit,
        LOG_PRIORS,
        (distances(places, places), Lags.between(days, days), detail, values),
        method="L-BFGS-B",
        jac=True,
        bounds=np.add.outer(LOG_PRIORS, [-1.5, 1.5]),
        options={"maxfun": 20, "ftol": 1e-4},
    ).x
