"""Digests that decide whether work is needed."""

from __future__ import annotations

import hashlib
import json
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import xarray as xr
    from numpy.typing import NDArray


def checksum(data: bytes | memoryview) -> str:
    return hashlib.sha256(data).hexdigest()


def fingerprint(*parts: object) -> str:
    """Return a short digest of JSON-like values. The order of a mapping's keys does not count."""
    return checksum(json.dumps(parts, sort_keys=True, default=str).encode())[:20]


def array_fingerprint(values: NDArray[Any]) -> str:
    import numpy as np

    if values.dtype.kind in "OTU":
        return fingerprint(values.tolist())
    if values.dtype.kind == "f":
        # NaN and zero each have several bit patterns.
        values = np.where(np.isnan(values), np.nan, values + 0)
    elif values.dtype.kind == "M":
        values = values.astype("datetime64[ns]")
    return fingerprint(values.shape, checksum(values.tobytes()))


def values_fingerprint(dataset: xr.Dataset) -> str:
    """Return a digest of the variables' values and units, whatever the other attributes say."""
    return fingerprint(
        {
            str(name): (array_fingerprint(variable.values), variable.attrs.get("units"))
            for name, variable in dataset.variables.items()
        }
    )
