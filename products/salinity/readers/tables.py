"""Casts in tables with one row a sample: plain ones, UDASH's and those of Copernicus Marine."""

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike

from products.salinity.casts import group_numbers
from products.salinity.readers.samples import Samples, cast_table, depth_of, profiles
from seafret.errors import BadFileError, NothingWantedError
from seafret.readers.file import RawFile
from seafret.readers.table import PlainTable, read_table
from seafret.science import Floats
from seafret.units import converted

UDASH_TIME = "yyyy-mm-ddthh:mm"
UDASH_CREDIT = "Contains data from UDASH (Behrendt et al. 2018, doi:10.1594/PANGAEA.872931)."
PRACTICAL_UNITS = {"", "1", "-", "psu", "pss", "pss-78", "pss78", "ppt", "1e-3", "1e-03", "0.001", "practical"}
GOOD_IN_SITU = (1, 2)
"""Good and probably good, on the scale of the Copernicus Marine In Situ TAC."""


def require_practical(units: str) -> None:
    if units.casefold() not in PRACTICAL_UNITS:
        raise BadFileError(f"Its salinity is in '{units}'. Give practical salinity, with the unit 'psu' or '1'.")


def read_plain(file: RawFile) -> xr.Dataset:
    return profiles(file, "table", [_plain(member) for member in file.members()])


def read_udash(file: RawFile) -> xr.Dataset:
    return profiles(file, "udash", [_udash(member) for member in file.members()], UDASH_CREDIT)


def read_copernicus(file: RawFile) -> xr.Dataset:
    """The toolbox's table has no cast numbers: a cast is what one platform measured at one time."""
    table = read_table(file, ["variable", "platform_id", "time", "latitude", "longitude", "depth", "value", "value_qc"])
    names = ("latitude", "longitude", "depth", "value", "value_qc")
    latitude, longitude, depth, value, flag = table.numbers([table.index(name) for name in names]).T
    wanted = (np.array(table.text("variable")) == "PSAL") & np.isin(flag, GOOD_IN_SITU)
    if not wanted.any():
        raise NothingWantedError("It holds no PSAL that is flagged as good.")
    platform, salinity = table.text("platform_id"), np.where(wanted, value, np.nan)
    rows = cast_table(platform, platform, table.times(), latitude, longitude)
    return profiles(file, "copernicus", [_by_cast(rows, depth, salinity, rows["time"])])


def _plain(file: RawFile) -> tuple[pd.DataFrame, Samples]:
    table = read_table(file, ["profile_id", "platform", "time", "latitude", "longitude", "salinity"])
    if not table.has("depth") and not table.has("pressure"):
        raise BadFileError('It has no column of depth or pressure. Map one with columns = { depth = "your header" }.')
    vertical = "depth" if table.has("depth") else "pressure"
    names = ("latitude", "longitude", vertical, "salinity")
    latitude, longitude, level, salinity = table.numbers([table.index(name) for name in names]).T
    require_practical(_unit(table, "salinity"))
    if (level < 0).sum() > (level > 0).sum():
        raise BadFileError(f"Its {vertical} is mostly negative. Give it as positive downwards.")
    usual = "m" if vertical == "depth" else "dbar"
    stated = {"": usual, "db": "dbar"}.get(_unit(table, vertical), _unit(table, vertical))
    level = converted(xr.DataArray(level, name=vertical, attrs={"units": stated}), usual).values
    rows = cast_table(table.text("profile_id"), table.text("platform"), table.times(), latitude, longitude)
    casts, samples = _by_cast(rows, level if vertical == "depth" else depth_of(level, latitude), salinity)
    late = np.abs(rows["time"].to_numpy() - casts["time"].to_numpy()[samples.cast]) > np.timedelta64(1, "D")
    if late.any():
        row = int(late.argmax())
        raise BadFileError(
            f"Line {table.line_numbers[row]}: the profile_id '{rows['profile_id'][row]}' was used over a day "
            "earlier or later on this platform. Give each cast an id of its own."
        )
    return casts, samples


def _unit(table: PlainTable, name: str) -> str:
    return table.columns[table.index(name)].unit


def _udash(file: RawFile) -> tuple[pd.DataFrame, Samples]:
    """Each quantity is followed by its flag, and 0 is good. An unknown hour, 99:99, is taken as noon."""
    table = read_table(file, ["prof_no", "cruise", UDASH_TIME, "latitude_", "longitude_", "depth_", "salinity_"])
    columns = [table.index(name) for name in ("latitude_", "longitude_", "depth_", "salinity_")]
    latitude, longitude, depth, salinity, *flags = table.numbers([*columns, columns[2] + 1, columns[3] + 1]).T
    stamps = pd.Series(table.text(UDASH_TIME)).str.replace("99:99", "12:00")
    times = pd.to_datetime(stamps, format="ISO8601", errors="coerce")
    good = ~np.any(flags, axis=0) & (salinity != -999)
    rows = cast_table(table.text("prof_no"), table.text("cruise"), times, latitude, longitude)
    return _by_cast(rows, depth, np.where(good, salinity, np.nan))


def _by_cast(rows: pd.DataFrame, depth: Floats, salinity: Floats, *keys: ArrayLike) -> tuple[pd.DataFrame, Samples]:
    cast = group_numbers(*map(np.asarray, (rows["platform"], rows["profile_id"], *keys)))
    # An unreadable position is infinite, and must not stand for its cast.
    return rows.replace(np.inf, np.nan).groupby(cast).first(), Samples(cast, depth, salinity)
