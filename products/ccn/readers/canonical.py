"""The forms that all readers give."""

from collections.abc import Mapping
from typing import cast

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from products.ccn import CcnSettings
from products.ccn.optics import STANDARD_WAVELENGTHS, wavelengths_of
from seafret.errors import BadFileError
from seafret.readers.file import RawFile
from seafret.readers.times import Times
from seafret.science import Floats

SHORTEST, LONGEST = 300, 1100


def settings_of(file: RawFile) -> CcnSettings:
    return cast(CcnSettings, file.settings)


def wanted_cut(file: RawFile) -> str:
    return settings_of(file).size_cut or "pm10"


def optics(times: Times, values: Mapping[str, Floats], seconds: ArrayLike = np.nan, **notes: str | None) -> xr.Dataset:
    """`values` are named like scattering_550, in 1/Mm. `times` are the middles of intervals of `seconds`."""
    present = [name for name, column in values.items() if not np.isnan(column).all()]
    scattering, backscattering, absorption = (wavelengths_of(present, kind) for kind in STANDARD_WAVELENGTHS)
    if not (scattering or backscattering or absorption) and values.keys() - {"relative_humidity"}:
        raise BadFileError("Every optical value is missing or flagged bad. Check the instrument, and size_cut.")
    if (scattering or backscattering or not absorption) and min(len(scattering), len(backscattering)) < 3:
        raise BadFileError(
            f"It has values of scattering at {len(scattering)} wavelengths and of backscattering at "
            f"{len(backscattering)}, and each needs three. Check the instrument and the format; "
            "a table names its columns like scattering_550 and backscattering_550."
        )
    if odd := [nm for nm in (*scattering, *backscattering, *absorption) if not SHORTEST <= nm <= LONGEST]:
        raise BadFileError(f"It names the wavelength {odd[0]}. Give wavelengths in nm, from {SHORTEST} to {LONGEST}.")
    columns = {**values, "seconds": np.broadcast_to(seconds, times.shape)}
    return xr.Dataset(
        {name: ("time", np.asarray(column, dtype=float)) for name, column in columns.items()},
        coords={"time": times.astype("datetime64[ns]")},
        attrs={subject: note for subject, note in notes.items() if note},
    )


def counts(times: Times, supersaturation: Floats, ccn: Floats, **notes: str) -> xr.Dataset:
    """In % and cm-3. A counter idles at no supersaturation between its scans, and those rows are dropped."""
    active = np.isfinite(supersaturation) & (supersaturation != 0)
    return xr.Dataset(
        {"ccn": ("time", ccn[active].astype(float))},
        coords={
            "time": times[active].astype("datetime64[ns]"),
            "supersaturation": ("time", supersaturation[active].astype(float).round(4)),
        },
        attrs=notes,
    )
