"""The form that every size-distribution reader gives."""

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from seafret.errors import BadFileError

MIN_BINS = 5
MAX_BINS = 2000
MAX_SMALLEST_DIAMETER = 300


def spectra(times: ArrayLike, diameters: ArrayLike, dndlogdp: ArrayLike, **notes: str) -> xr.Dataset:
    """Take UTC, diameters in nm in any order, and dN/dlog10Dp in cm-3 by time and diameter."""
    diameters, values = np.asarray(diameters, dtype=float), np.array(dndlogdp, dtype=float)
    if not MIN_BINS <= diameters.size <= MAX_BINS:
        raise BadFileError(
            f"It has {diameters.size} size bins, and {MIN_BINS} to {MAX_BINS} are needed. "
            "Check the input's format; in a table, head each bin with its diameter in nm."
        )
    if np.isnan(diameters).any() or np.unique(diameters).size < diameters.size:
        raise BadFileError("A diameter is missing or appears twice. Give each bin its own.")
    if diameters.min() > MAX_SMALLEST_DIAMETER:
        raise BadFileError(f"Its smallest size is {diameters.min():g} nm. Give a mobility spectrometer's sizes, in nm.")
    # Instruments write zeros throughout a scan that they did not make.
    values[~(np.nan_to_num(values) != 0).any(axis=1)] = np.nan
    order = np.argsort(diameters)
    return xr.Dataset(
        {"dndlogdp": (("time", "diameter"), values[:, order])},
        coords={"time": np.asarray(times, dtype="datetime64[ns]"), "diameter": diameters[order]},
        attrs={"conditions": "not stated", **notes},
    )
