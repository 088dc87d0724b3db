"""The gridded inputs. Each is cut to the series' box as it is read."""

import re
from collections.abc import Collection, Sequence
from typing import cast

import numpy as np
import xarray as xr

from products.salinity.plane import Grid
from products.salinity.readers.curved import is_curved, projection, regridded, turned_to_north
from products.salinity.readers.samples import LEVELS
from products.salinity.readers.tables import require_practical
from products.salinity.sampling import on_levels, sample
from products.salinity.settings import SalinitySettings
from seafret.errors import BadFileError
from seafret.readers.file import RawFile
from seafret.readers.grid import read_grid
from seafret.sources.marine import CopernicusMarine
from seafret.units import converted

# A field is known by its name or else by its standard name, the likeliest first.
SALINITY = (
    *("s_an", "salinity", "so", "vosaline", "salt", "psal"),
    *("sea_water_practical_salinity", "sea_water_salinity"),
)
ELEVATION = ("z", "elevation", "rose", "height_above_mean_sea_level", "height_above_reference_ellipsoid", "altitude")
FLOOR_DEPTH = ("deptho", "sea_floor_depth_below_geoid", "sea_floor_depth_below_sea_surface")
PRESSURE = ("msl", "slp", "air_pressure_at_mean_sea_level", "air_pressure_at_sea_level")
CONCENTRATION = ("cdr_seaice_conc_monthly", "cdr_seaice_conc", "ice_conc", "siconc", "sea_ice_area_fraction")
TRUE_DRIFT = (("eastward_sea_ice_velocity",), ("northward_sea_ice_velocity",))
MAP_DRIFT = (("sea_ice_x_velocity",), ("sea_ice_y_velocity",))
WOA_PART_OF_YEAR = re.compile(r"woa\d\d_\w+_s(?!00)\d\d_")
MAX_ATLAS_CELLS = 60_000


def read_climatology(file: RawFile) -> xr.Dataset:
    if WOA_PART_OF_YEAR.search(file.name):
        raise BadFileError("It is the atlas of one month or season. Give the annual file, with _s00_ in its name.")
    (salinity,) = _regular(file, [SALINITY])
    salinity = _practical(salinity)
    salinity = salinity.mean([axis for axis in ("time", "month") if axis in salinity.dims], skipna=False)
    if (deepest := float(salinity["depth"].max())) < (needed := max(_settings(file).depths)):
        raise BadFileError(f"It ends at {deepest:g} m, above {needed} m. Check its depths, or set the series' depths.")
    _require_cover(salinity, Grid.of(_settings(file)))
    step = int(np.ceil(np.sqrt(salinity[0].size / MAX_ATLAS_CELLS)))
    levels = int(np.searchsorted(salinity["depth"], LEVELS[-1])) + 1
    return salinity[:levels, ::step, ::step].to_dataset(name="salinity")


def read_bathymetry(file: RawFile) -> xr.Dataset:
    """Return the elevation at the centres of the series' cells."""
    (field,) = _regular(file, [ELEVATION + FLOOR_DEPTH])
    field = converted(field.squeeze(drop=True), "m")
    downward = field.attrs.get("positive") == "down" or _best(field.to_dataset(), FLOOR_DEPTH)
    # A model's sea floor is missing on land.
    field = (-field if downward else field).fillna(0)
    grid = Grid.of(_settings(file))
    _require_cover(field, grid)
    elevation = sample(field, *grid.centres).reshape(grid.shape)
    if not (elevation < 0).any():
        raise BadFileError(
            "Nothing in it lies below sea level. If it holds depths, set its attribute positive = 'down'."
        )
    return xr.DataArray(elevation, {"latitude": grid.latitudes, "longitude": grid.longitudes}).to_dataset(
        name="elevation"
    )


def read_pressure(file: RawFile) -> xr.Dataset:
    (pressure,) = _regular(file, [PRESSURE])
    return _in_time(_coarse(converted(pressure, "hPa"), file).to_dataset(name="sea_level_pressure"), pressure)


def read_concentration(file: RawFile) -> xr.Dataset:
    (field,) = _any_grid(file, [CONCENTRATION])
    _refuse_unfinished(file, field)
    return _in_time(converted(field, "1").to_dataset(name="ice_concentration"), field)


def read_drift(file: RawFile) -> xr.Dataset:
    with file.members()[0].open_netcdf(decode_times=False) as dataset:
        along_map = not _best(dataset, TRUE_DRIFT[0]) and _best(dataset, MAP_DRIFT[0])
        crs = projection(dataset, along_map) if along_map else None
    first, second = (converted(field, "cm s-1") for field in _any_grid(file, MAP_DRIFT if crs else TRUE_DRIFT))
    east, north = turned_to_north(first, second, crs) if crs else (first, second)
    return _in_time(xr.Dataset({"eastward_drift": east, "northward_drift": north}), first)


def read_salinity(file: RawFile) -> xr.Dataset:
    """EN4, or a reanalysis such as GLORYS, TOPAZ or ORAS5."""
    (field,) = _any_grid(file, [SALINITY])
    salinity = _practical(field)
    if "time" not in salinity.dims:
        raise BadFileError("It has no axis of time. Give monthly or daily fields.")
    _refuse_unfinished(file, salinity)
    # Models write 0 on land, and their last level says nothing of what lies below.
    standard = on_levels(salinity.where(salinity != 0), LEVELS)
    salinity = standard.where(standard["depth"] <= salinity["depth"].max())
    return _in_time(salinity.to_dataset(name="salinity"), field)


def _require_cover(field: xr.DataArray, grid: Grid) -> None:
    for axis, centres in (("latitude", grid.latitudes), ("longitude", grid.longitudes)):
        given = field[axis].values
        step = np.diff(given).max()
        if centres[0] < given[0] - step or centres[-1] > given[-1] + step:
            raise BadFileError(f"Its {axis} spans only {given[0]:g} to {given[-1]:g}. Give a file that covers the box.")


def _refuse_unfinished(file: RawFile, field: xr.DataArray) -> None:
    """Copernicus Marine extends a data set's axis of time before it fills the fields."""
    if isinstance(file.source, CopernicusMarine) and "time" in field.dims and field.isel(time=-1).isnull().all():
        raise BadFileError("Its last field is empty, as when the data set is being updated. Fetch it again later.")


def _settings(file: RawFile) -> SalinitySettings:
    return cast(SalinitySettings, file.settings)


def _coarse_grid(file: RawFile) -> Grid:
    """Fields that change with time are kept at about 0.5° of latitude by 1° of longitude."""
    west, south, east, north = box = _settings(file).box
    return Grid.filling(box, max(round(2 * (north - south)), 2), max(round(east - west), 2))


def _coarse(field: xr.DataArray, file: RawFile) -> xr.DataArray:
    grid = _coarse_grid(file)
    for axis, centres in (("latitude", grid.latitudes), ("longitude", grid.longitudes)):
        field = field.reindex({axis: centres}, method="nearest", tolerance=np.diff(field[axis]).max())
    return field


def _best(dataset: xr.Dataset, names: Collection[str]) -> str | None:
    known = {str(field.attrs.get("standard_name")): str(name) for name, field in reversed(list(dataset.items()))}
    known |= {str(name).lower(): str(name) for name in dataset}
    return next((known[name] for name in names if name in known), None)


def _names(dataset: xr.Dataset, wanted: Sequence[Sequence[str]]) -> list[str]:
    found = [_best(dataset, names) for names in wanted]
    if None in found:
        raise BadFileError(
            f"It has no variable with any of these names or standard names: {', '.join(wanted[found.index(None)])}."
        )
    return cast(list[str], found)


def _regular(file: RawFile, wanted: Sequence[Sequence[str]]) -> list[xr.DataArray]:
    def is_wanted(field: xr.DataArray) -> bool:
        return any(_best(field.to_dataset(), names) for names in wanted)

    dataset = read_grid(file, _settings(file).box, is_wanted)
    if "depth" in dataset.coords and not dataset["depth"].attrs:
        # read_grid has converted this axis. One that it did not know keeps the file's attributes.
        dataset["depth"].attrs["units"] = "m"
    return [dataset[name].assign_attrs(notes=dataset.attrs) for name in _names(dataset, wanted)]


def _any_grid(file: RawFile, wanted: Sequence[Sequence[str]]) -> list[xr.DataArray]:
    """Return the fields on the coarse grid. An archive's members are joined in time."""
    parts = []
    for member in file.members():
        with member.open_netcdf(decode_times=False) as dataset:
            names = _names(dataset, wanted)
            if is_curved(dataset, names[0]):
                fields = _with_dates(regridded(dataset, names, _coarse_grid(file)))
                parts.append([fields[name] for name in names])
            else:
                parts.append([_coarse(field, file) for field in _regular(member, wanted)])
    return [xr.concat(own, "time") if len(own) > 1 else own[0] for own in zip(*parts, strict=True)]


def _with_dates(fields: xr.Dataset) -> xr.Dataset:
    for axis in list(fields.indexes):
        if " since " in str(fields[axis].attrs.get("units")):
            dates = xr.decode_cf(fields[axis].coords.to_dataset().drop_encoding())
            dates = dates.convert_calendar("proleptic_gregorian", dim=axis, use_cftime=False)
            return fields.assign_coords({axis: dates[axis].values}).rename({axis: "time"} if axis != "time" else {})
    return fields


def _practical(field: xr.DataArray) -> xr.DataArray:
    """Return practical salinity along `depth` in m."""
    require_practical(str(field.attrs.get("units", "")))
    others = [axis for axis in field.dims if axis not in ("time", "month", "latitude", "longitude")]
    if len(others) != 1:
        raise BadFileError("Its salinity needs one axis of depth. Give a file with all levels.")
    axis = field[others[0]]
    depths = converted(axis.astype(float), "m").values
    return field.rename({axis.name: "depth"} if axis.name != "depth" else {}).assign_coords(depth=depths)


def _in_time(fields: xr.Dataset, original: xr.DataArray) -> xr.Dataset:
    """Accept dates, or the twelve months of a climatology, which is noted."""
    notes = dict(original.attrs.get("notes", {}))
    if "time" not in fields.dims or fields["time"].dtype.kind != "M":
        axis = "month" if "month" in fields.dims else "time"
        if fields.sizes.get(axis) != 12:
            raise BadFileError(
                "It has neither dates nor the twelve months of a climatology. Give it a CF axis of time."
            )
        fields = fields.sortby(axis) if axis in fields.coords else fields
        fields = fields.drop_vars(axis, errors="ignore").rename({axis: "month"} if axis != "month" else {})
        fields = fields.assign_coords(month=np.arange(1, 13))
    return (
        fields.astype(np.float32)
        .transpose(..., "latitude", "longitude")
        .drop_attrs()
        .drop_encoding()
        .assign_attrs(notes)
    )
