"""Nephelometer files from the EBAS database."""

import re

import numpy as np
import xarray as xr

from products.ccn.optics import STP
from products.ccn.readers.canonical import optics, wanted_cut
from seafret.errors import BadFileError
from seafret.readers.ebas import EbasColumn, read_ebas
from seafret.readers.file import RawFile
from seafret.units import converted

COMPONENTS = {
    "aerosol_light_scattering_coefficient": "scattering",
    "aerosol_light_backscattering_coefficient": "backscattering",
    "aerosol_absorption_coefficient": "absorption",
}
CUT_OF_MATRIX = {"pm25": "pm2.5", "aerosol": "total"}


def read_nephelometer(file: RawFile) -> xr.Dataset:
    ebas = read_ebas(file)
    means = [c for c in ebas.columns if c.details.get("statistics", "arithmetic mean") == "arithmetic mean"]
    optical = [column for column in means if column.component in COMPONENTS]
    if not optical:
        raise BadFileError("It has no mean aerosol_light_scattering_coefficient columns. Use a nephelometer's file.")
    wanted = [column for column in optical if _cut(column) == wanted_cut(file)]
    if not wanted:
        raise BadFileError(
            f"Its size cut is {_cut(optical[0])}, and the series takes {wanted_cut(file)}. "
            "Set size_cut, and give each cut a series of its own."
        )
    values = {
        _name(column): converted(xr.DataArray(column.values, name=_name(column), attrs={"units": column.unit}), "1/Mm")
        for column in wanted
    }
    humidity = {column.component: column.values for column in means if column.component == "relative_humidity"}
    return optics(
        ebas.start + (ebas.end - ebas.start) / 2,
        {name: column.values for name, column in values.items()} | humidity,
        (ebas.end - ebas.start) / np.timedelta64(1, "s"),
        size_cut=wanted_cut(file),
        conditions=_conditions(wanted[0]),
        credit=ebas.credit,
    )


def _cut(column: EbasColumn) -> str:
    matrix = column.details.get("matrix", "not stated")
    return CUT_OF_MATRIX.get(matrix, matrix)


def _name(column: EbasColumn) -> str:
    if not (nm := re.fullmatch(r"([\d.]+)\s*nm", column.details.get("wavelength", ""))):
        raise BadFileError(f"A column of {column.component} states no wavelength in nm. Download the file again.")
    return f"{COMPONENTS[column.component]}_{round(float(nm[1]))}"


def _conditions(column: EbasColumn) -> str:
    stated = [column.details.get(f"volume std. {key}", "").replace(" ", "") for key in ("temperature", "pressure")]
    return STP if stated == ["273.15K", "1013.25hPa"] else " and ".join(dict.fromkeys(filter(None, stated)))
