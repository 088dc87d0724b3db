"""Optical coefficients, their wavelengths, and the properties that follow from them."""

import re
from collections.abc import Hashable, Iterable, Sequence

import numpy as np
import xarray as xr

from seafret.science import Floats

NEPHELOMETER = (450, 550, 700)
PSAP = (464, 529, 648)
STANDARD_WAVELENGTHS = {"scattering": NEPHELOMETER, "backscattering": NEPHELOMETER, "absorption": PSAP}
STP = "273.15 K and 1013.25 hPa"
PAIRS = ((0, 1), (0, 2), (1, 2))
"""Blue and green, blue and red, green and red."""
EXPONENT_RANGE = (-1, 4)
"""Rayleigh scattering has 4. Anything beyond this range is noise."""
FALLBACK_EXPONENT = 1.0


def wavelengths_of(names: Iterable[Hashable], kind: str) -> list[int]:
    return sorted(int(found[1]) for name in names if (found := re.fullmatch(rf"{kind}_(\d+)", str(name))))


def angstrom_exponent(first: Floats, second: Floats, first_nm: float, second_nm: float) -> Floats:
    """NaN unless both coefficients are positive."""
    positive = (first > 0) & (second > 0)
    return np.log(np.where(positive, first, np.nan) / np.where(positive, second, np.nan)) / np.log(second_nm / first_nm)


def at_wavelengths(values: Floats, measured: Sequence[int], wanted: Sequence[int]) -> Floats:
    """Move each column along the power law through the two channels around it, or the two nearest.

    Where noise, or a single channel, gives no exponent, FALLBACK_EXPONENT stands in.
    """
    columns = []
    for nm in wanted:
        closest = int(np.argmin(np.abs(np.log(np.divide(measured, nm)))))
        exponent = np.full(len(values), FALLBACK_EXPONENT)
        if len(measured) > 1 and measured[closest] != nm:
            upper = int(np.clip(np.searchsorted(measured, nm), 1, len(measured) - 1))
            found = angstrom_exponent(values[:, upper - 1], values[:, upper], measured[upper - 1], measured[upper])
            exponent = np.clip(np.nan_to_num(found, nan=FALLBACK_EXPONENT), *EXPONENT_RANGE)
            exponent[np.isnan(values[:, upper - 1 : upper + 1]).any(axis=1)] = np.nan
        columns.append(values[:, closest] * (measured[closest] / nm) ** exponent)
    return np.column_stack(columns)


def at_standard_wavelengths(data: xr.Dataset) -> xr.Dataset:
    """Give every instrument the same channels, so that a record or a model outlasts a change of instrument."""
    columns: dict[str, Floats] = {}
    for kind, wanted in STANDARD_WAVELENGTHS.items():
        if measured := [nm for nm in wavelengths_of(data, kind) if data[f"{kind}_{nm}"].notnull().any()]:
            values = np.column_stack([data[f"{kind}_{nm}"].values for nm in measured])
            # A dead channel of a nephelometer is not made up from the other two.
            if kind == "absorption" or len(measured) >= len(wanted):
                moved = at_wavelengths(values, measured, wanted)
                columns |= {f"{kind}_{nm}": column for nm, column in zip(wanted, moved.T, strict=True)}
    # These describe the nephelometer's sample, and must not make a row of their own.
    sampled = np.isfinite(columns.get("scattering_550", np.nan))
    columns |= {
        name: np.where(sampled, data[name], np.nan) for name in ("seconds", "relative_humidity") if name in data
    }
    variables = {name: ("time", column.astype(np.float32)) for name, column in columns.items()}
    return xr.Dataset(variables, coords={"time": data["time"].values})


def channels(data: xr.Dataset, kind: str) -> Floats:
    """Return time by standard wavelength, with NaN for what was not measured."""
    names = [f"{kind}_{nm}" for nm in STANDARD_WAVELENGTHS[kind]]
    missing = np.full(data.sizes["time"], np.nan)
    return np.column_stack([data[name].values if name in data else missing for name in names]).astype(float)
