"""The Beaufort Gyre's means and totals, and how well they were observed."""

from collections.abc import Sequence

import numpy as np
import xarray as xr
from scipy.spatial import KDTree

from products.salinity.analysis import MONTHS, Analysis
from products.salinity.casts import cast_places
from products.salinity.diagnostics import (
    HALOCLINE_BASE,
    REFERENCE_SALINITY,
    freshwater_content,
    freshwater_weights,
    isohaline_depth,
    isohaline_error,
    summed_error,
)
from products.salinity.plane import in_box
from products.salinity.sea import Sea, area_mean
from products.salinity.settings import SalinitySettings
from seafret.science import Floats

SEASONS = {"gyre": range(MONTHS), "gyre_summer": range(6, 10)}
OBSERVED_WITHIN = 150.0
OBSERVED_DOWN_TO = 200
"""A cast observes the gyre's fresh water only if it reaches the halocline."""


def gyre_variables(sea: Sea, analysis: Analysis, casts: xr.Dataset, settings: SalinitySettings) -> xr.Dataset:
    """`casts` are the year's own."""
    found, kept = {}, {}
    for prefix, months in SEASONS.items():
        sampling = _sampling(sea, casts.isel(time=np.isin(casts["time"].dt.month - 1, months)), settings)
        enough = sampling["observed_share"] >= settings.min_observed_share
        kept[prefix] = 1 if enough and _holds_gyre(sea, settings) else np.nan
        means = {name: value * kept[prefix] for name, value in _means(sea, analysis, months).items()}
        for name, value in (sampling | means).items():
            found[f"{prefix}_{name}"] = xr.DataArray(value, dims=("depth",) * np.ndim(value))
    monthly = [_means(sea, analysis, [month]) for month in range(MONTHS)]
    for name in ("freshwater_volume", "freshwater_volume_error"):
        found[f"gyre_monthly_{name}"] = xr.DataArray([means[name] for means in monthly], dims="month") * kept["gyre"]
    return xr.Dataset(found)


def _holds_gyre(sea: Sea, settings: SalinitySettings) -> bool:
    """Part of the gyre must not pass for the whole."""
    west, south, east, north = settings.gyre
    edge = in_box(np.linspace(south, north), np.linspace(west, east), settings.box)
    return bool(edge.all() and sea.in_gyre.any())


def _sampling(sea: Sea, casts: xr.Dataset, settings: SalinitySettings) -> dict[str, np.int32 | np.float64]:
    inside = in_box(casts["latitude"].values, casts["longitude"].values, settings.gyre)
    deep = casts["salinity"].sel(depth=slice(min(OBSERVED_DOWN_TO, sea.depths[-1]), None)).notnull().any("depth")
    distances = KDTree(cast_places(casts)[deep.values]).query(sea.places[sea.in_gyre])[0]
    areas = sea.areas[sea.in_gyre]
    return {
        "cast_count": np.int32(inside.sum()),
        "months_sampled": np.int32(np.unique(casts["time"].dt.month[inside]).size),
        "observed_share": np.float64(areas[distances <= OBSERVED_WITHIN].sum() / (areas.sum() or 1)),
    }


def _means(sea: Sea, analysis: Analysis, months: Sequence[int]) -> dict[str, Floats]:
    salinity = sea.salinity(analysis.departure[months].mean(axis=0), sea.in_gyre)
    areas, floor, depths = sea.areas[sea.in_gyre], sea.floor[sea.in_gyre], sea.depths
    profile = area_mean(salinity, areas)
    error = np.sqrt(np.maximum(analysis.gyre_covariance[:, months][:, :, months].mean(axis=(1, 2)), 0))
    content = area_mean(freshwater_content(salinity, depths, floor), areas)
    thickness = area_mean(freshwater_weights(salinity, depths, floor), areas)
    content_error = summed_error(thickness * error / REFERENCE_SALINITY, analysis.vertical_correlation)
    return {
        "salinity": profile,
        "salinity_error": np.where(np.isnan(profile), np.nan, error),
        "freshwater_content": content,
        "freshwater_content_error": content_error,
        "freshwater_volume": content * areas.sum() / 1000,
        "freshwater_volume_error": content_error * areas.sum() / 1000,
        "halocline_depth": area_mean(isohaline_depth(salinity, depths, HALOCLINE_BASE), areas),
        "halocline_depth_error": isohaline_error(profile, error, depths, HALOCLINE_BASE),
    }
