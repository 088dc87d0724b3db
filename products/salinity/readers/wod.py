"""The World Ocean Database's ragged NetCDF."""

from typing import cast

import numpy as np
import pandas as pd
import xarray as xr

from products.salinity.plane import Bools, Indices, in_box
from products.salinity.readers.samples import Samples, cast_table, profiles
from products.salinity.settings import SalinitySettings
from seafret.errors import BadFileError, NothingWantedError
from seafret.readers.file import RawFile
from seafret.units import converted

CREDIT = "Contains data from NOAA's World Ocean Database."
ACCEPTED_CASTS = (0, 1)
"""As in the paper. 1 marks a cast far from the annual mean, as the gyre's fresh years are."""


def read_wod(file: RawFile) -> xr.Dataset:
    with file.open_netcdf(decode_times=False) as dataset:
        if "z_row_size" not in dataset:
            raise BadFileError("It has no z_row_size, as WOD's ragged files have. Order the ragged array format.")
        if "Salinity" not in dataset:
            raise NothingWantedError("Its casts measured no salinity.")
        latitude, longitude = dataset["lat"].values.astype(float), dataset["lon"].values.astype(float)
        # WOD marks an unknown date with a time near its epoch of 1770.
        times = xr.decode_cf(xr.Dataset({"when": dataset["time"].variable.where(dataset["time"].variable > 366)}))
        ids, cruises = dataset["wod_unique_cast"].values, dataset["WOD_cruise_identifier"].values.astype(str)
        casts = cast_table(ids, np.strings.strip(cruises), times["when"].dt.round("s").values, latitude, longitude)
        wanted = in_box(latitude, longitude, cast(SalinitySettings, file.settings).box)
        return profiles(file, "wod", [(casts, _samples(dataset, wanted))], CREDIT)


def _samples(dataset: xr.Dataset, wanted: Bools) -> Samples:
    """Each variable has rows of its own, and a cast has either no salinities or one for each depth."""
    depths, salinities = (np.nan_to_num(dataset[f"{name}_row_size"].values).astype(int) for name in ("z", "Salinity"))
    accepted = np.isin(dataset["Salinity_WODprofileflag"].values, ACCEPTED_CASTS)
    chosen = np.flatnonzero(wanted & accepted & (depths == salinities))
    casts = np.repeat(chosen, depths[chosen])
    if not casts.size:
        return Samples(casts, np.empty(0), np.empty(0))
    within = pd.Series(casts).groupby(casts).cumcount().to_numpy()
    depth = _accepted(dataset, "z", (np.cumsum(depths) - depths)[casts] + within)
    salinity = _accepted(dataset, "Salinity", (np.cumsum(salinities) - salinities)[casts] + within)
    return Samples(casts, converted(depth, "m").values, salinity.values)


def _accepted(dataset: xr.Dataset, name: str, rows: Indices) -> xr.DataArray:
    span, rows = slice(rows[0], rows[-1] + 1), rows - rows[0]
    flags = dataset[f"{name}_WODflag" if f"{name}_WODflag" in dataset else f"{name}_IQUODflag"]
    values = np.where(flags[span].values[rows] == 0, dataset[name][span].values[rows].astype(float), np.nan)
    return xr.DataArray(values, name=name, attrs=dataset[name].attrs)
