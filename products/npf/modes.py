"""Automatic fits of one to three log-normal modes, after Hussein et al. (2005).

Modes are added one at a time where the residual peaks, and all are then refined together by
bounded Levenberg-Marquardt on dN/dlog10Dp. A further mode is kept if it lowers the squared error
by a quarter and leaves no two modes overlapping.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from seafret.science import Floats

MAX_MODES = 3
MIN_BINS = 9
NARROWEST, WIDEST, FIRST_GUESS = np.log10([1.1, 2.1, 1.4])
MIN_IMPROVEMENT = 0.25
MIN_SEPARATION = np.log10(1.3)
MAX_ITERATIONS = 30
TOLERANCE = 1e-3
HEIGHT, CENTRE, WIDTH = range(3)


class Modes(NamedTuple):
    """By spectrum and mode, smallest first. A mode that was not needed is NaN."""

    number: Floats
    diameter: Floats
    width: Floats
    """The geometric standard deviation."""
    r_squared: Floats


def lognormal(diameters: Floats, number: Floats | float, median: Floats | float, width: Floats | float) -> Floats:
    """Return a mode's dN/dlog10Dp."""
    sigma = np.log10(width)
    return number / (np.sqrt(2 * np.pi) * sigma) * np.exp(-0.5 * (np.log10(diameters / median) / sigma) ** 2)


def fit_modes(diameters: Floats, spectra: Floats, *, automatic: bool = True) -> Modes:
    """Fit each row of dN/dlog10Dp over its bins that are not NaN. Without `automatic`, keep all three modes."""
    parameters, r_squared = _fit_all(np.log10(diameters), np.ascontiguousarray(spectra, dtype=float), automatic)
    order = np.argsort(parameters[..., CENTRE], axis=1)[..., None]
    height, centre, width = np.moveaxis(np.take_along_axis(parameters, order, axis=1), 2, 0)
    return Modes(height * width * np.sqrt(2 * np.pi), 10**centre, 10**width, r_squared)


@njit(cache=True)
def _fit_all(x: Floats, spectra: Floats, automatic: bool) -> tuple[Floats, Floats]:
    fits = np.full((len(spectra), MAX_MODES, 3), np.nan)
    r_squared = np.full(len(spectra), np.nan)
    for row in range(len(spectra)):
        measured = np.flatnonzero(np.isfinite(spectra[row]))
        y = spectra[row][measured]
        if measured.size < MIN_BINS or y.max() <= max(y.min(), 0):
            continue
        scale = y.max()
        modes, error = _fit_one(x[measured], y / scale, automatic)
        for mode in range(modes.size // 3):
            for parameter in range(3):
                fits[row, mode, parameter] = modes[3 * mode + parameter] * (scale if parameter == HEIGHT else 1)
        r_squared[row] = 1 - error * scale**2 / (y.var() * y.size)
    return fits, r_squared


@njit(cache=True)
def _fit_one(x: Floats, y: Floats, automatic: bool) -> tuple[Floats, float]:
    modes, residual = np.zeros(3 * MAX_MODES), y.copy()
    best, best_error = modes[:0].copy(), np.inf
    for count in range(1, MAX_MODES + 1):
        peak, tallest = 0, -np.inf
        for i in range(x.size):
            # Three bins together, so that one noisy bin does not draw a mode.
            height = (residual[max(i - 1, 0)] + residual[i] + residual[min(i + 1, x.size - 1)]) / 3
            if height > tallest:
                peak, tallest = i, height
        new = 3 * (count - 1)
        modes[new + HEIGHT], modes[new + CENTRE], modes[new + WIDTH] = (
            max(tallest, 1e-3),
            x[peak],
            FIRST_GUESS,
        )
        error = _refine(x, y, modes[: 3 * count], residual)
        worthwhile = error < (1 - MIN_IMPROVEMENT) * best_error and best_error > 1e-6
        if not automatic or (worthwhile and _distinct(modes[: 3 * count])):
            best, best_error = modes[: 3 * count].copy(), error
    return best, best_error


@njit(cache=True)
def _distinct(modes: Floats) -> bool:
    for first in range(0, modes.size, 3):
        for second in range(0, first, 3):
            if abs(modes[first + CENTRE] - modes[second + CENTRE]) < MIN_SEPARATION:
                return False
    return True


@njit(cache=True, fastmath=True)
def _evaluate(x: Floats, y: Floats, modes: Floats, residual: Floats, jacobian: Floats) -> float:
    """Fill in the residual and the Jacobian, and return the squared error."""
    error = 0.0
    for i in range(x.size):
        left = y[i]
        for m in range(0, modes.size, 3):
            z = (x[i] - modes[m + CENTRE]) / modes[m + WIDTH]
            shape = np.exp(-0.5 * z * z) if abs(z) < 6 else 0.0
            left -= modes[m + HEIGHT] * shape
            jacobian[m + HEIGHT, i] = shape
            jacobian[m + CENTRE, i] = modes[m + HEIGHT] * shape * z / modes[m + WIDTH]
            jacobian[m + WIDTH, i] = jacobian[m + CENTRE, i] * z
        residual[i] = left
        error += left * left
    return error


@njit(cache=True, fastmath=True)
def _refine(x: Floats, y: Floats, modes: Floats, residual: Floats) -> float:
    """Improve `modes` in place, leave their residual in `residual`, and return its sum of squares."""
    size = modes.size
    jacobian, normal = np.empty((size, x.size)), np.empty((size, size))
    step, trial = np.empty(size), np.empty(size)
    lowest, highest = (0.0, x[0], NARROWEST), (10.0, x[-1], WIDEST)
    error, damping = _evaluate(x, y, modes, residual, jacobian), 1e-2
    for _ in range(MAX_ITERATIONS):
        for a in range(size):
            step[a] = _dot(jacobian[a], residual)
            for b in range(a + 1):
                normal[a, b] = _dot(jacobian[a], jacobian[b])
            # A parameter that presses on its bound is held there, so that the others can move.
            held = modes[a] <= lowest[a % 3] if step[a] < 0 else modes[a] >= highest[a % 3]
            normal[a, a] = 1e12 if held else normal[a, a] * (1 + damping) + 1e-9
        _solve(normal, step)
        for a in range(size):
            trial[a] = min(max(modes[a] + step[a], lowest[a % 3]), highest[a % 3])
        trial_error = _evaluate(x, y, trial, residual, jacobian)
        if trial_error >= error:
            damping *= 10
            _evaluate(x, y, modes, residual, jacobian)
            continue
        settled = error - trial_error < TOLERANCE * error
        for a in range(size):
            modes[a] = trial[a]
        error, damping = trial_error, damping / 3
        if settled:
            break
    return error


@njit(cache=True, fastmath=True)
def _dot(first: Floats, second: Floats) -> float:
    total = 0.0
    for i in range(first.size):
        total += first[i] * second[i]
    return total


@njit(cache=True, fastmath=True)
def _solve(lower: Floats, vector: Floats) -> None:
    """Solve in place by Cholesky. At nine unknowns, a call to LAPACK costs more than the sums."""
    size = vector.size
    for a in range(size):
        for b in range(a + 1):
            rest = lower[a, b] - _dot(lower[a, :b], lower[b, :b])
            lower[a, b] = np.sqrt(max(rest, 1e-12)) if a == b else rest / lower[b, b]
        vector[a] = (vector[a] - _dot(lower[a, :a], vector[:a])) / lower[a, a]
    for a in range(size - 1, -1, -1):
        for b in range(a + 1, size):
            vector[a] -= lower[b, a] * vector[b]
        vector[a] /= lower[a, a]
