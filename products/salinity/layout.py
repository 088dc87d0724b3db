"""What each published variable is."""

import numpy as np
import xarray as xr

from products.salinity.fields import DENSITY_RADIUS
from products.salinity.gyre import OBSERVED_DOWN_TO, OBSERVED_WITHIN
from products.salinity.sea import Sea
from products.salinity.settings import SalinitySettings
from products.salinity.surroundings import month_edges
from seafret.metadata import flag_attributes, time_axis

QUALITY = "qualityInformation"
VALIDATION = {
    "reference": "not validated: the scales are assumed",
    "default": "scaled to the errors at left-out platforms; the model card gives their coverage",
    "paper": "not calibrated: it combines the paper's three terms; the model card gives its coverage",
}
MAE = "A mean absolute error. Missing where the atlas stands in."

# Each name has its long name, units and comment, and a content type unless it is a result.
VARIABLES: dict[str, tuple[str, ...]] = {
    "salinity": ("practical salinity", "1", "The mean of twelve monthly fields, however the casts fall in the year."),
    "freshwater_content": (
        "liquid freshwater content relative to salinity 34.8",
        "m",
        "From the surface to the 34.8 isohaline, or to the sea floor or the deepest level if that comes first.",
    ),
    "halocline_depth": ("depth of the halocline's base", "m", "The first crossing of salinity 33.9, if there is one."),
    "freshwater_volume": ("liquid freshwater volume relative to salinity 34.8", "km3", "Content times area."),
    "data_density": ("casts nearby", "1", f"The year's casts within {DENSITY_RADIUS:g} km.", QUALITY),
    "sea_floor_depth": ("depth of the sea floor", "m", "At the cell's centre.", "auxiliaryInformation"),
    "cast_count": ("number of casts", "1", "Each cast counts once, however many sources hold it.", QUALITY),
    "level_cast_count": ("number of casts with a value at the level", "1", "Of this year.", QUALITY),
    "months_sampled": ("number of months with casts", "1", "Of this year.", QUALITY),
    "observed_share": (
        "observed share of the area",
        "1",
        f"Within {OBSERVED_WITHIN:g} km of a cast that reached {OBSERVED_DOWN_TO} m.",
        QUALITY,
    ),
    "learning_uncertainty": ("uncertainty of salinity from learning", "1", MAE, QUALITY),
    "merging_uncertainty": ("uncertainty of salinity from merging the learners (CT1)", "1", MAE, QUALITY),
    "calibration_uncertainty": ("uncertainty of salinity from merging the sources (CT2)", "1", MAE, QUALITY),
    "comparison_bias": ("salinity less the comparison product's", "1", "The mean by area.", QUALITY),
    "comparison_rms_difference": ("RMS difference from the comparison product", "1", "Weighted by area.", QUALITY),
    "comparison_freshwater_bias": ("freshwater content less the comparison product's", "m", "In the gyre.", QUALITY),
    "comparison_months": ("months compared", "1", "Both products are averaged over these alone.", QUALITY),
    "cruise_bias": ("salinity less the independent casts'", "1", "In each cast's month and cell.", QUALITY),
    "cruise_rms_difference": (
        "RMS difference from the independent casts",
        "1",
        "In each cast's month and cell.",
        QUALITY,
    ),
    "cruise_cast_count": ("independent casts compared", "1", "None of them entered the analysis.", QUALITY),
}
STANDARD_NAMES = {
    "salinity": "sea_water_practical_salinity",
    "salinity_error": "sea_water_practical_salinity standard_error",
    "sea_floor_depth": "sea_floor_depth_below_sea_surface",
}
GYRE_PREFIXES = {"gyre_summer_": "July to October", "gyre_monthly_": "by month", "gyre_": "whole year"}
AXES = {
    "depth": {"units": "m", "axis": "Z", "positive": "down"},
    "latitude": {"units": "degrees_north", "axis": "Y", "bounds": "latitude_bounds"},
    "longitude": {"units": "degrees_east", "axis": "X", "bounds": "longitude_bounds"},
}


def laid_out(variables: xr.Dataset, sea: Sea, year: int, method: str, settings: SalinitySettings) -> xr.Dataset:
    dataset = variables.map(lambda field: field if "month" in field.dims else field.expand_dims("time"))
    dataset["sea_floor_depth"] = variables["sea_floor_depth"]
    for name in map(str, dataset):
        if not name.endswith("_flag"):
            dataset[name].attrs = _attributes(name, method, settings)
        if f"{name}_error" in dataset:
            dataset[name].attrs["ancillary_variables"] = f"{name}_error"
    dataset["salinity"].attrs["ancillary_variables"] += " atlas_flag level_flag data_density"
    dataset["salinity"].attrs["cell_methods"] = "time: mean"
    dataset["atlas_flag"].attrs = flag_attributes(
        "origin of the background",
        ("atlas", "filled", "no_water"),
        "Where the atlas has a hole, it is filled from neighbouring sea cells at that level.",
    )
    dataset["level_flag"].attrs = flag_attributes(
        "whether any of the year's casts has a value at the level",
        ("observed", "not_reached"),
        "A level that was not reached rests on the atlas and on other years; above 15 m, on the level below.",
    )
    grid, edges = sea.grid, month_edges(year)
    for name, values in (("depth", sea.depths), ("latitude", grid.latitudes), ("longitude", grid.longitudes)):
        dataset.coords[name] = (name, values, {"standard_name": name, "long_name": name, **AXES[name]})
    for name, limits in (("latitude", grid.latitude_edges), ("longitude", grid.longitude_edges)):
        dataset[f"{name}_bounds"] = ((name, "bounds"), np.column_stack([limits[:-1], limits[1:]]))
    dataset = dataset.merge(time_axis("time", edges[:1], edges[-1:])).merge(time_axis("month", edges[:-1], edges[1:]))
    return dataset.assign_attrs(
        geospatial_vertical_min=sea.depths[0],
        geospatial_vertical_max=sea.depths[-1],
        geospatial_vertical_positive="down",
    )


def _attributes(name: str, method: str, settings: SalinitySettings) -> dict[str, str]:
    prefix = next((prefix for prefix in GYRE_PREFIXES if name.startswith(prefix)), "")
    long_name, units, comment, *content = VARIABLES[name.removeprefix(prefix).removesuffix("_error")]
    attributes = {"standard_name": STANDARD_NAMES[name]} if name in STANDARD_NAMES else {}
    if prefix:
        west, south, east, north = settings.gyre
        long_name = f"{long_name} in the gyre, {GYRE_PREFIXES[prefix]}"
        attributes["region"] = (
            f"{south:g} to {north:g} N, {west:g} to {east:g} E, deeper than {settings.gyre_min_depth:g} m"
        )
        if not content:
            comment = f"Weighted by area. Withheld where the observed share is below {settings.min_observed_share:g}."
    if name.endswith("_error"):
        long_name, content = f"standard error of {long_name}", [QUALITY]
        comment = "The 90 % interval is the value plus or minus 1.645 times this."
        attributes["validation"] = VALIDATION[method]
    content_type = content[0] if content else "modelResult"
    return attributes | {
        "long_name": long_name,
        "units": units,
        "comment": comment,
        "coverage_content_type": content_type,
    }
