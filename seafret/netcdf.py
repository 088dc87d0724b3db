"""Datasets to and from NetCDF bytes."""

import tempfile
from pathlib import Path

import xarray as xr

# Smaller variables grow when compressed, because each gains a chunk index.
COMPRESS_FROM_BYTES = 8192


def to_netcdf(dataset: xr.Dataset) -> bytes:
    dataset = dataset.copy()
    for variable in dataset.variables.values():
        if variable.dtype.kind in "fiuM" and variable.nbytes >= COMPRESS_FROM_BYTES:
            variable.encoding |= {"zlib": True, "complevel": 1}
    # The library pads an image made in memory, and cannot later open it for editing.
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "dataset.nc")
        dataset.to_netcdf(path, engine="netcdf4")
        return path.read_bytes()


def from_netcdf(data: bytes) -> xr.Dataset:
    return xr.load_dataset(data, engine="netcdf4", decode_timedelta=False).drop_encoding()
