"""A year's maps."""

import numpy as np
import xarray as xr

from products.salinity.analysis import Analysis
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
from products.salinity.plane import count_within
from products.salinity.sea import Sea

DENSITY_RADIUS = 100.0
NO_WATER = 2


def map_variables(sea: Sea, analysis: Analysis, casts: xr.Dataset) -> xr.Dataset:
    """`casts` are the year's own."""
    salinity, error = sea.salinity(analysis.departure.mean(axis=0)), sea.from_nodes(analysis.error)
    layer_errors = freshwater_weights(salinity, sea.depths, sea.floor) * error / REFERENCE_SALINITY
    fields = {
        "salinity": salinity,
        "salinity_error": error,
        "freshwater_content": freshwater_content(salinity, sea.depths, sea.floor),
        "freshwater_content_error": summed_error(layer_errors, analysis.vertical_correlation),
        "halocline_depth": isohaline_depth(salinity, sea.depths, HALOCLINE_BASE),
        "halocline_depth_error": isohaline_error(salinity, error, sea.depths, HALOCLINE_BASE),
        "data_density": count_within(DENSITY_RADIUS, sea.places, cast_places(casts)),
        "sea_floor_depth": sea.floor,
        **{f"{name}_uncertainty": sea.from_nodes(term) for name, term in analysis.uncertainty_terms.items()},
    }
    was_filled = sea.surroundings.atlas_was_filled(sea.latitude, sea.longitude)
    reached = casts["salinity"].count("time").values
    return xr.Dataset({name: sea.as_map(values) for name, values in fields.items()}).assign(
        atlas_flag=sea.as_map(np.where(sea.wet, was_filled, NO_WATER).astype(np.int8), land=NO_WATER),
        level_flag=("depth", (reached == 0).astype(np.int8)),
        level_cast_count=("depth", reached.astype(np.int32)),
        cast_count=np.int32(casts.sizes["time"]),
        months_sampled=np.int32(np.unique(casts["time"].dt.month).size),
    )
