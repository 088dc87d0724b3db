"""The University of Helsinki's DMPS .sum files."""

import io
import re
from datetime import date

import numpy as np
import xarray as xr

from products.npf.readers.spectra import spectra
from seafret.errors import BadFileError
from seafret.readers.file import RawFile
from seafret.readers.times import full_year
from seafret.science import Floats

DATE_IN_NAME = re.compile(r"(?<!\d)(\d{4}|\d{2})[-_]?(\d{2})[-_]?(\d{2})(?!\d)")
NANOMETRES_A_METRE = 1e9
MAX_TOTAL_MISMATCH = 2.0


def read_sum(file: RawFile) -> xr.Dataset:
    """Row 1 is two zeros and the diameters in m; the others are day of year, total, dN/dlog10Dp."""
    matrix = _matrix(file.text())
    if len(matrix) < 2 or matrix.shape[1] < 3:
        raise BadFileError("It holds no scans under its row of diameters, so it looks truncated. Copy it again.")
    if np.nan_to_num(matrix[0, :2]).any():
        raise BadFileError("Row 1 does not start with two zeros, as the row of diameters does. Check the format.")
    diameters, days, totals, values = matrix[0, 2:], matrix[1:, 0], matrix[1:, 1], matrix[1:, 2:]

    named = _date_in(file.name)
    day_of_year = named.timetuple().tm_yday
    elapsed = days - day_of_year
    # Day 1.0 is the start of 1 January. A file that counts from 0 would put every scan a day early.
    if not 0 <= np.nanmedian(elapsed) < 1:
        raise BadFileError(
            f"Its name says {named}, day {day_of_year} of the year, but its scans lie around day "
            f"{np.nanmedian(days):.1f}. Rename it, or count 1 January 00:00 as 1.0."
        )
    seconds = np.round(np.where(np.abs(elapsed) < 366, elapsed, np.nan) * 86400).astype("timedelta64[s]")
    dataset = spectra(
        np.datetime64(named) + seconds - np.timedelta64(file.clock_offset),
        diameters * NANOMETRES_A_METRE,
        values,
    )
    _check_totals(dataset, totals)
    return dataset


def _matrix(text: str) -> Floats:
    try:
        return np.loadtxt(io.StringIO(text, newline=None), ndmin=2, comments=("#", "%"))
    except ValueError as error:
        cause = str(error).partition(";")[0].rstrip(".")
        raise BadFileError(
            f"It is truncated, or is not a matrix of numbers between blanks: {cause}. Copy it again."
        ) from None


def _date_in(name: str) -> date:
    for year, month, day in DATE_IN_NAME.findall(name.rpartition("/")[2]):
        try:
            return date(full_year(int(year)), int(month), int(day))
        except ValueError:
            continue
    raise BadFileError("Its name holds no date, and only the name gives the year. Name it like dm160410.sum.")


def _check_totals(dataset: xr.Dataset, totals: Floats) -> None:
    """The total column tells dN/dlog10Dp from dN and from dN/dlnDp."""
    integrals = np.trapezoid(np.nan_to_num(dataset["dndlogdp"].values), np.log10(dataset["diameter"].values))
    usable = (integrals > 0) & (totals > 0)
    ratio = np.median(integrals[usable] / totals[usable]) if usable.any() else 1
    if not 1 / MAX_TOTAL_MISMATCH < ratio < MAX_TOTAL_MISMATCH:
        raise BadFileError(
            f"Its bins add up to {ratio:.2g} times its total column, so they are not dN/dlog10Dp. Export that."
        )
