"""Optimal interpolation in space and time: a Gaussian process on each level."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_solve, cholesky, lapack, solve_triangular

from products.salinity.covariance import (
    TERMS,
    Lags,
    Matrix,
    Scales,
    distances,
    in_space,
    in_time,
    terms,
    total,
    with_noise,
)
from products.salinity.plane import Bools, Indices
from products.salinity.points import Points
from seafret.science import Floats


class Level(NamedTuple):
    """One level's observations, solved for."""

    number: int
    scales: Scales
    seen: Indices
    detail: Floats
    factor: Floats
    solved: Floats

    def whitened(self, covariances: Matrix) -> Matrix:
        """Given targets by observations, return columns whose products are the covariance explained."""
        return solve_triangular(self.factor.astype(covariances.dtype), covariances.T, lower=True, check_finite=False)


def _levels(points: Points, scales: Sequence[Scales]) -> Iterator[Level]:
    km, lags = distances(points.places, points.places), Lags.between(points.days, points.days)
    for number, own in enumerate(scales):
        seen, detail = np.flatnonzero(np.isfinite(points.values[:, number])), points.detail[:, number]
        covariance = total(terms(own, km, lags, (detail, detail)))[seen][:, seen]
        factor = cholesky(with_noise(own, covariance).T, lower=True, overwrite_a=True, check_finite=False)
        solved = cho_solve((factor, True), points.values[seen, number], check_finite=False)
        yield Level(number, own, seen, detail[seen], factor, solved)


def _prior_variance(term: str, scales: Scales, detail: Floats) -> Floats:
    return scales[f"{term}_spread"] ** 2 * (detail**2 if term == "detail" else np.ones_like(detail))


def at_points(points: Points, scales: Sequence[Scales], targets: Points) -> tuple[Floats, Floats]:
    """Return the mean and the variance of what a new observation would show, by target and level."""
    km, lags = distances(targets.places, points.places), Lags.between(targets.days, points.days)
    mean, variance = np.empty_like(targets.detail), np.empty_like(targets.detail)
    for level in _levels(points, scales):
        detail = targets.detail[:, level.number]
        cross = total(terms(level.scales, km, lags, (detail, points.detail[:, level.number])))[:, level.seen]
        prior = sum(_prior_variance(term, level.scales, detail) for term in TERMS) + level.scales["noise_spread"] ** 2
        mean[:, level.number] = cross @ level.solved
        variance[:, level.number] = prior - (level.whitened(cross.astype(float)) ** 2).sum(axis=0)
    return mean, variance


def held_out(points: Points, scales: Sequence[Scales], folds: Sequence[Bools]) -> tuple[Floats, Floats]:
    """Return what `at_points` gives for each fold from the others, out of one factorisation a level."""
    mean, variance = np.full_like(points.values, np.nan), np.full_like(points.values, np.nan)
    for level in _levels(points, scales):
        root = lapack.dtrtri(level.factor, lower=True)[0] if level.seen.size else level.factor
        for fold in folds:
            own = fold[level.seen]
            covariance, rows = np.linalg.inv(root[:, own].T @ root[:, own]), level.seen[own]
            mean[rows, level.number] = points.values[rows, level.number] - covariance @ level.solved[own]
            variance[rows, level.number] = np.diag(covariance)
    return mean, variance


def through_year(
    points: Points, scales: Sequence[Scales], nodes: Points, months: Floats, area_weights: Floats
) -> tuple[Floats, Floats, Floats]:
    """Analyse the nodes on the days `months`. `area_weights`, by node and level, define a regional mean.

    Return the mean by month, node and level; the variance of the twelve-month mean by node and level; and the
    covariance of the regional mean by level, month and month.
    """
    km, lags = distances(nodes.places, points.places), Lags.between(months, points.days)
    area = np.flatnonzero(area_weights.any(axis=1))
    area_km, own_lags = distances(nodes.places[area], nodes.places[area]), Lags.between(months, months)
    mean, variance = np.zeros((months.size, *nodes.detail.shape)), np.zeros_like(nodes.detail)
    covariance = np.zeros((len(scales), months.size, months.size))
    for level in _levels(points, scales):
        number, seen_km = level.number, km.take(level.seen, axis=1)
        detail, weights = nodes.detail[:, number], area_weights[area, number]
        annual, regional = np.zeros_like(seen_km), np.zeros((months.size, level.seen.size))
        for term in TERMS:
            space = in_space(term, level.scales, seen_km, (detail, level.detail))
            time, own_time = in_time(term, level.scales, lags)[:, level.seen], in_time(term, level.scales, own_lags)
            mean[..., number] += (time * level.solved).astype(np.float32) @ space.T
            regional += time * (weights @ space[area])
            space *= time.mean(axis=0)
            annual += space
            variance[:, number] += _prior_variance(term, level.scales, detail) * own_time.mean()
            area_space = in_space(term, level.scales, area_km, (detail[area], detail[area]))
            covariance[number] += weights @ area_space @ weights * own_time
        variance[:, number] -= (level.whitened(annual) ** 2).sum(axis=0)
        explained = level.whitened(regional)
        covariance[number] -= explained.T @ explained
    return mean, np.maximum(variance, 0), covariance
