"""The features of Zaidan et al. (2018), section 3.1."""

import numpy as np

from products.npf.evidence import SMALLEST_BIN
from products.npf.grid import DIAMETERS, Day, mean_where_present
from products.npf.modes import MAX_MODES, fit_modes
from seafret.science import Floats

STATISTICS = (
    *("mean", "variance", "standard_deviation", "rms", "peak_value", "kurtosis"),
    *("crest_factor", "skewness", "clearance_factor", "impulse_factor", "shape_factor", "k_factor"),
)
DAYTIME_PARTS = 4
OUTLIER_DEVIATIONS = 5
SIZES = DIAMETERS[SMALLEST_BIN:]

FEATURES = [
    *(
        f"mode{mode + 1}_{parameter}_part{part + 1}"
        for parameter in ("number", "diameter", "width")
        for part in range(DAYTIME_PARTS)
        for mode in range(MAX_MODES)
    ),
    *(f"{statistic}_{size:.3g}nm" for statistic in STATISTICS for size in SIZES),
]


def paper_features(day: Day) -> Floats:
    """Return FEATURES for one day, with NaN for sizes and modes that it lacks."""
    scans = _without_outliers(day.values[day.daytime, SMALLEST_BIN:])
    hourly = mean_where_present(scans.reshape(12, -1, SIZES.size), axis=1)
    number, diameter, width, _ = fit_modes(SIZES, hourly)
    by_part = np.reshape([np.nan_to_num(number), diameter, width], (3, DAYTIME_PARTS, -1, MAX_MODES))
    return np.concatenate([mean_where_present(by_part, axis=2).ravel(), time_domain_features(scans).ravel()])


def time_domain_features(x: Floats) -> Floats:
    """Table 1 of the paper: STATISTICS by size, for concentrations by time and size."""
    count = np.isfinite(x).sum(axis=0)
    mean = mean_where_present(x, axis=0)
    deviation = x - mean
    squared = deviation * deviation
    variance, third, fourth, mean_square, mean_size, mean_root = mean_where_present(
        np.array([squared, squared * deviation, squared * squared, x * x, np.abs(x), np.sqrt(np.abs(x))]),
        axis=1,
    )
    rms = np.sqrt(mean_square)
    peak = (np.fmax.reduce(x) - np.fmin.reduce(x)) / 2
    with np.errstate(divide="ignore", invalid="ignore"):
        ratios = [fourth / variance**2, peak / rms, third / variance**1.5]
        # The paper squares the sum of the roots and divides by N once.
        ratios += [peak / (count * mean_root**2), peak / mean_size, rms / mean_size]
    features = np.array([mean, variance, np.sqrt(variance), rms, peak, *ratios, peak * rms])
    return np.where(np.isfinite(features), features, np.nan)


def _without_outliers(x: Floats) -> Floats:
    deviation = x - mean_where_present(x, axis=0)
    return np.where(deviation**2 > OUTLIER_DEVIATIONS**2 * mean_where_present(deviation**2, axis=0), np.nan, x)
