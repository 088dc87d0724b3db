"""The AGAGE pollution filter (O'Doherty et al. 2001), and the moving fit that it rests on."""

from typing import NamedTuple

import numpy as np
from numba import njit
from scipy.ndimage import binary_propagation

from products.baseline import SETTLING_DAYS
from seafret.science import Floats

POLLUTED = 3.0
POSSIBLY_POLLUTED = 2.0
MAX_PASSES = 6
MIN_SAMPLES = 10
"""Among fewer, one plume can be the median."""
FITTED_SAMPLES_A_DAY = 12
"""More would change the median and sigma little, and cost their share of the time."""
STIFFNESS = 0.05
"""A ridge on slope and curvature, which tells only where a few days must stand for a whole window."""
LEAST_RELATIVE_SIGMA = 1e-6


class Background(NamedTuple):
    """By sample. NaN where the window holds too few."""

    level: Floats
    sigma: Floats

    def excess(self, values: Floats) -> Floats:
        return (values - self.level) / self.sigma


def statistical_flags(days: Floats, values: Floats) -> Floats:
    """Return 1 for baseline and 0 for polluted, for one species' samples in order of time, in days."""
    excess = moving_background(days, values, SETTLING_DAYS, SETTLING_DAYS, degree=2).excess(values)
    polluted = binary_propagation(excess > POLLUTED, mask=excess > POSSIBLY_POLLUTED)
    return np.where(np.isnan(excess), np.nan, ~polluted)


def moving_background(days: Floats, values: Floats, before: int, after: int, degree: int) -> Background:
    """Fit each day's background to the whole days from `before` it to `after` it, and to nothing else."""
    dates, starts, counts = np.unique(np.floor(days), return_index=True, return_counts=True)
    day = np.repeat(np.arange(dates.size), counts)
    at_minimum = np.flatnonzero(values == np.minimum.reduceat(values, starts)[day])
    lowest = at_minimum[np.searchsorted(at_minimum, starts)]
    place = np.arange(days.size) - starts[day]
    fitted = place * FITTED_SAMPLES_A_DAY % counts[day] < FITTED_SAMPLES_A_DAY
    reach = (before + after + 1) / 2
    curves = _fit_windows(
        dates, (days[lowest], values[lowest]), (days[fitted], values[fitted]), (before, after, reach), degree
    )
    constant, slope, curvature, sigma = curves[day].T
    offset = (days - dates[day]) / reach
    return Background(constant + offset * (slope + offset * curvature), sigma)


Points = tuple[Floats, Floats]
Curve = tuple[float, float, float]


@njit(cache=True)
def _fit_windows(dates: Floats, minima: Points, samples: Points, window: tuple[int, int, float], degree: int) -> Floats:
    """Return each date's constant, slope, curvature and sigma."""
    before, after, reach = window
    curves = np.full((dates.size, 4), np.nan)
    for row, date in enumerate(dates):
        edges = np.array([date - before, date + after + 1])
        (first, last), (start, end) = np.searchsorted(minima[0], edges), np.searchsorted(samples[0], edges)
        if end - start >= MIN_SAMPLES:
            curves[row] = _fit_window(
                ((minima[0][first:last] - date) / reach, minima[1][first:last]),
                ((samples[0][start:end] - date) / reach, samples[1][start:end]),
                degree,
            )
    return curves


@njit(cache=True)
def _fit_window(minima: Points, samples: Points, degree: int) -> tuple[float, float, float, float]:
    """Fit the daily minima, lift the curve to the median, set aside what may be polluted, and repeat."""
    x, y = samples
    kept, scratch = np.empty(x.size), np.empty((2, x.size + 1))
    ceiling: Curve = (np.inf, 0.0, 0.0)
    result, count_before = (np.nan, np.nan, np.nan, np.nan), 0
    for _ in range(MAX_PASSES):
        curve, count = _polynomial_below(minima, ceiling, degree), 0
        for i in range(x.size):
            kept[count] = y[i] - _at(curve, x[i])
            count += y[i] <= _at(ceiling, x[i])
        if count == count_before or count < MIN_SAMPLES or np.isnan(curve[0]):
            break
        median, squares = _median(kept[:count], scratch), 0.0
        for i in range(count):
            squares += min(kept[i] - median, 0.0) ** 2
        level = curve[0] + median
        sigma = max(np.sqrt(squares / (count // 2)), LEAST_RELATIVE_SIGMA * max(abs(level), 1e-6))
        result, count_before = (level, curve[1], curve[2], sigma), count
        ceiling = (level + POSSIBLY_POLLUTED * sigma, curve[1], curve[2])
    return result


@njit(cache=True)
def _at(curve: Curve, x: float) -> float:
    return curve[0] + x * (curve[1] + x * curve[2])


@njit(cache=True)
def _polynomial_below(points: Points, ceiling: Curve, degree: int) -> Curve:
    """Least squares through the points under a ceiling, solved by hand: LAPACK's overhead would dominate."""
    n = x1 = x2 = x3 = x4 = y0 = y1 = y2 = 0.0
    for x, y in zip(points[0], points[1]):  # noqa: B905 (numba takes no keyword here)
        if y <= _at(ceiling, x):
            n, x1, x2, x3, x4 = n + 1, x1 + x, x2 + x**2, x3 + x**3, x4 + x**4
            y0, y1, y2 = y0 + y, y1 + x * y, y2 + x**2 * y
    if n == 0:
        return np.nan, np.nan, np.nan
    linear, mixed, square = x2 - x1 * x1 / n + STIFFNESS, x3 - x1 * x2 / n, x4 - x2 * x2 / n + STIFFNESS
    y1, y2 = y1 - x1 * y0 / n, y2 - x2 * y0 / n
    curvature = (linear * y2 - mixed * y1) / (linear * square - mixed * mixed) if degree > 1 else 0.0
    slope = (y1 - mixed * curvature) / linear if degree > 0 else 0.0
    return (y0 - slope * x1 - curvature * x2) / n, slope, curvature


@njit(cache=True)
def _median(values: Floats, scratch: Floats) -> float:
    """The upper median, by a quickselect without branches, which is several times faster than np.median."""
    lows, highs = scratch[0], scratch[1]
    rank = values.size // 2
    while True:
        a, b, c = values[0], values[values.size // 2], values[-1]
        pivot, below, above = max(min(a, b), min(max(a, b), c)), 0, 0
        for value in values:
            lows[below] = highs[above] = value
            below += value < pivot
            above += value > pivot
        if rank < below:
            values = lows[:below]
        elif rank >= values.size - above:
            rank, values = rank - (values.size - above), highs[:above]
        else:
            return pivot
