"""Scores against another product and against independent casts."""

import numpy as np
import xarray as xr
from scipy.spatial import KDTree

from products.salinity.analysis import MONTHS, Analysis
from products.salinity.casts import cast_places
from products.salinity.diagnostics import freshwater_content
from products.salinity.sampling import sample
from products.salinity.sea import Sea, area_mean
from seafret.science import Floats


def against_product(sea: Sea, analysis: Analysis, other: xr.DataArray | None) -> xr.Dataset:
    """Compare the means over those months of the year that the other product has."""
    ours = theirs = np.full(sea.wet.shape, np.nan)
    months = np.empty(0, dtype=int)
    if other is not None and other.sizes["time"]:
        monthly = other.groupby("time.month").mean()
        months = monthly["month"].values - 1
        ours = sea.salinity(analysis.departure[months].mean(axis=0))
        theirs = sample(monthly.mean("month", skipna=False), sea.latitude, sea.longitude)
    # Both are cut to the water that both have, so that a coarser sea floor makes no difference.
    both = [np.where(np.isnan(ours + theirs), np.nan, field) for field in (ours, theirs)]
    fresher = np.subtract(*(freshwater_content(field, sea.depths, sea.floor) for field in both))
    return _scores("comparison", ours - theirs, sea.areas).assign(
        comparison_months=np.int32(months.size),
        comparison_freshwater_bias=area_mean(fresher, sea.areas * sea.in_gyre),
    )


def against_casts(sea: Sea, analysis: Analysis, casts: xr.Dataset) -> xr.Dataset:
    """Compare each cast with its own month's field in the nearest sea cell."""
    cells, months = KDTree(sea.places).query(cast_places(casts))[1], casts["time"].dt.month.values - 1
    differences = -casts["salinity"].values.astype(float)
    for month in range(MONTHS):
        differences[months == month] += sea.salinity(analysis.departure[month], cells[months == month])
    counts = np.isfinite(differences).sum(axis=0).astype(np.int32)
    return _scores("cruise", differences, np.ones(cells.size)).assign(cruise_cast_count=("depth", counts))


def _scores(prefix: str, differences: Floats, weights: Floats) -> xr.Dataset:
    bias, square = area_mean(differences, weights), area_mean(differences**2, weights)
    return xr.Dataset({f"{prefix}_bias": ("depth", bias), f"{prefix}_rms_difference": ("depth", np.sqrt(square))})
