"""How near estimates come to a counter."""

import numpy as np
import xarray as xr

from seafret.science import Floats

COMPARISON_EDGES = np.geomspace(1, 1e5, 101)


def paper_scores(measured: Floats, estimated: Floats) -> dict[str, float]:
    """The paper's five scores (equations 1 to 5), with MAPE in %."""
    if measured.size < 2 or not np.ptp(measured) or not np.ptp(estimated):
        return dict.fromkeys(("rmse", "mae", "mape", "r2", "red"), np.nan)
    error = np.abs(estimated - measured)
    mean_square, spread, estimated_spread = error @ error / error.size, measured.std(), estimated.std()
    correlation = (measured - measured.mean()) @ estimated / (error.size * spread * estimated_spread)
    distances = [estimated.mean() / measured.mean() - 1, estimated_spread / spread - 1, 1 - correlation]
    return {
        "rmse": float(np.sqrt(mean_square)),
        "mae": float(error.mean()),
        "mape": float(100 * np.mean(error / measured)),
        "r2": float(1 - mean_square / spread**2),
        "red": float(np.linalg.norm(distances)),
    }


def coverage(measured: Floats, lower: Floats, upper: Floats) -> float:
    if not measured.size or np.isnan(lower).any():
        return np.nan
    return float(np.mean((lower <= measured) & (measured <= upper)))


def comparison(measured: Floats, estimated: Floats, supersaturation: float) -> xr.Dataset:
    """Count held-out estimates against measurements. Counts can be published where a counter's data cannot."""
    known = np.isfinite(estimated)
    counts, _, _ = np.histogram2d(estimated[known], measured[known], [COMPARISON_EDGES, COMPARISON_EDGES])
    return xr.Dataset(
        {
            "held_out_count": (("estimated_ccn", "measured_ccn"), counts.astype(np.int32)),
            "held_out_supersaturation": supersaturation,
        }
    )
