"""Conventions of NetCDF files from the ARM user facility."""

import re

import xarray as xr

MISSING = -9999


def good_values(dataset: xr.Dataset, name: str) -> xr.DataArray:
    """Mask what is missing or has a QC bit assessed as Bad. Bits differ from variable to variable."""
    values = dataset[name].where(dataset[name] != MISSING)
    quality = dataset.get(f"qc_{name}")
    if quality is None:
        return values
    # Older files describe their bits once, in global attributes.
    assessments = _assessments(quality.attrs, "bit") or _assessments(dataset.attrs, "qc_bit")
    bad_bits = sum(2 ** (bit - 1) for bit, word in assessments.items() if word in ("bad", "incorrect"))
    return values.where(quality.fillna(0).astype("int64") & bad_bits == 0)


def credit(dataset: xr.Dataset) -> str:
    text = "Data from the Atmospheric Radiation Measurement (ARM) user facility of the U.S. Department of Energy"
    cited = [str(dataset.attrs[key]) for key in ("datastream", "doi") if key in dataset.attrs]
    return f"{text} ({', doi:'.join(cited)})." if cited else f"{text}."


def _assessments(attributes: dict[str, object], prefix: str) -> dict[int, str]:
    found = ((re.fullmatch(rf"{prefix}_(\d+)_assessment", key), word) for key, word in attributes.items())
    return {int(key[1]): str(word).strip().lower() for key, word in found if key}
