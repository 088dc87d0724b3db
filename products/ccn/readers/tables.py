"""Plain tables, and the hourly tables of the harmonised ARM data set (doi:10.1038/s41597-025-04931-y)."""

import re
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import xarray as xr

from products.ccn.optics import NEPHELOMETER, STP
from products.ccn.readers.canonical import counts, optics, settings_of, wanted_cut
from seafret.errors import BadFileError
from seafret.readers.file import RawFile
from seafret.readers.table import PlainTable, read_table
from seafret.science import Floats
from seafret.units import converted

OPTICAL_COLUMN = re.compile(r"(scattering|backscattering|absorption)_(\d+)(?:_?nm)?")
PLAIN_UNITS = str.maketrans({"#": "1", "⁻": "-", "−": "-", "¹": "1", "³": "3"})
HOURLY_CUTS = {"pm1": 1, "pm10": 10}
HOURLY_CREDIT = (
    "Data from the Atmospheric Radiation Measurement (ARM) user facility of the U.S. Department of Energy, "
    "as harmonised in doi:10.1038/s41597-025-04931-y."
)


def read_optics(file: RawFile) -> xr.Dataset:
    table = read_table(file, ["time"])
    found = [match for column in table.columns if (match := OPTICAL_COLUMN.fullmatch(column.name))]
    names = {match[0]: f"{match[1]}_{int(match[2])}" for match in found}
    units = dict.fromkeys(names, "1/Mm") | ({"relative_humidity": "%"} if table.has("relative_humidity") else {})
    values = {names.get(name, name): column for name, column in _columns(table, units).items()}
    return optics(table.times(), values, size_cut=settings_of(file).size_cut)


def read_counter(file: RawFile) -> xr.Dataset:
    table = read_table(file, ["time", "supersaturation", "ccn"])
    return counts(table.times(), *_columns(table, {"supersaturation": "%", "ccn": "cm-3"}).values())


def read_arm_hourly(file: RawFile) -> xr.Dataset:
    if (cut := HOURLY_CUTS.get(wanted_cut(file))) is None:
        raise BadFileError(f"It holds pm1 and pm10, and the series asks for {wanted_cut(file)}. Change size_cut.")
    names = {
        f"{prefix}{colour}{cut}_stp": f"{kind}_{nm}"
        for prefix, kind in (("bs", "scattering"), ("bbs", "backscattering"))
        for colour, nm in zip("bgr", NEPHELOMETER, strict=True)
    }
    in_utc = replace(file, settings=file.settings.model_copy(update={"utc_offset": 0}))
    table = read_table(in_utc, ["start_date", *names])
    if table.has(humidity := f"rh_neph{cut}"):
        names[humidity] = "relative_humidity"
    values = dict(zip(names.values(), table.numbers([table.index(name) for name in names]).T, strict=True))
    middles = table.times("start_date") + np.timedelta64(30, "m")
    return optics(middles, values, 3600, size_cut=wanted_cut(file), conditions=STP, credit=HOURLY_CREDIT)


def _columns(table: PlainTable, units: Mapping[str, str]) -> dict[str, Floats]:
    """Return each named column in these units. A header that states none has them already."""
    indices = [table.index(name) for name in units]
    columns = {}
    for (name, wanted), index, values in zip(units.items(), indices, table.numbers(indices).T, strict=True):
        stated = table.columns[index].unit.translate(PLAIN_UNITS) or wanted
        columns[name] = converted(xr.DataArray(values, name=name, attrs={"units": stated}), wanted).values
    return columns
