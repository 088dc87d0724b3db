"""Size distributions in tables: plain ones, TSI AIM exports and SmartSMEAR replies."""

import re

import numpy as np
import pandas as pd
import xarray as xr

from products.npf.readers.spectra import spectra
from products.npf.smartsmear import CLOCK_OFFSET
from seafret.errors import BadFileError
from seafret.readers.file import RawFile
from seafret.readers.table import PlainTable, read_table
from seafret.science import Floats

DIAMETER_HEADER = re.compile(r"(\d+(?:[.,]\d*)?(?:e[-+]?\d+)?)[ _]*[(\[]?(nm|um|µm|μm|m)?[)\]]?", re.IGNORECASE)
BIN_UNIT = re.compile(r"(dn/?dlog(10)?dp?)?[ ,]*(([1#]?/cm\^?[3³])|cm\^?(-3|⁻³))?", re.IGNORECASE)
NANOMETRES = {"nm": 1, "um": 1e3, "µm": 1e3, "μm": 1e3, "m": 1e9}
SMARTSMEAR_HEADER = re.compile(r"(?:\w+\.)?d(\d{3}e\d)")
SMARTSMEAR_TIME = ("year", "month", "day", "hour", "minute", "second")
SMARTSMEAR_CREDIT = "SMEAR data from the University of Helsinki / INAR, through SmartSMEAR, under CC BY 4.0."


def read_plain(file: RawFile) -> xr.Dataset:
    table = read_table(file, ["time"])
    return spectra(table.times(), *_size_columns(table))


def read_tsi_aim(file: RawFile) -> xr.Dataset:
    """Read an export with one scan a row. AIM 10 heads its time "Start Time", and AIM 11 has one stamp."""
    text = file.text()
    one_stamp = "datetime sample start" in text[:20000].casefold()
    time_column = "datetime_sample_start" if one_stamp else "start_time"
    try:
        table = read_table(file, [time_column] if one_stamp else ["date", time_column])
    except BadFileError:
        if re.search(r"^\W*start time", text[:20000], re.IGNORECASE | re.MULTILINE):
            raise BadFileError("It has one scan a column. Export it from AIM with the orientation 'Row'.") from None
        raise
    diameters, values = _size_columns(table)
    weight, units = _aim_setting(table, "weight"), _aim_setting(table, "units")
    if weight != "number" or units not in ("dw/dlogdp", "dn/dlogdp", "concentration (dw)"):
        raise BadFileError(f"Its weight is '{weight}' and its units are '{units}'. Export it as Number and dw/dlogDp.")
    if units == "concentration (dw)":
        values = values * float(_aim_setting(table, "channels/decade"))
    return spectra(table.times(time_column, ("dmy", "mdy")), diameters, values, conditions="ambient")


def read_smartsmear(file: RawFile) -> xr.Dataset:
    table = read_table(file, SMARTSMEAR_TIME)
    picometres = {
        index: float(found[1])
        for index, column in enumerate(table.columns)
        if (found := SMARTSMEAR_HEADER.fullmatch(column.name))
    }
    numbers = table.numbers([*map(table.index, SMARTSMEAR_TIME), *picometres])
    clock, values = np.hsplit(numbers, [len(SMARTSMEAR_TIME)])
    times = pd.to_datetime(pd.DataFrame(clock, columns=SMARTSMEAR_TIME)) - CLOCK_OFFSET
    return spectra(times, np.array(list(picometres.values())) / 1000, values, credit=SMARTSMEAR_CREDIT)


def _size_columns(table: PlainTable) -> tuple[list[float], Floats]:
    diameters = {
        index: float(found[1].replace(",", ".")) * NANOMETRES[(found[2] or "nm").lower()]
        for index, column in enumerate(table.columns)
        if (found := DIAMETER_HEADER.fullmatch(column.header) or DIAMETER_HEADER.fullmatch(column.name))
    }
    for column in (table.columns[index] for index in diameters):
        if column.unit and column.unit.lower() not in NANOMETRES and not BIN_UNIT.fullmatch(column.unit):
            raise BadFileError(f"The bin '{column.header}' is in {column.unit}. Give dN/dlog10Dp in cm-3.")
    return list(diameters.values()), table.numbers(list(diameters))


def _aim_setting(table: PlainTable, name: str) -> str:
    for line in table.title_lines:
        key, value, *_ = [*(cell.strip('" ').casefold() for cell in re.split(r"[,;\t]", line)), ""]
        if key == name:
            return value
    raise BadFileError(f"Its header has no '{name}' line, so its units are not known. Export it again from AIM.")
