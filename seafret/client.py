"""Read a published record back as one dataset."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from seafret.catalogue import series_folders
from seafret.errors import SeafretError, UsageError, suggest
from seafret.manifest import Manifest, Version
from seafret.metadata import encoded, publisher_attributes, time_coverage
from seafret.netcdf import from_netcdf, to_netcdf
from seafret.periods import Window, days_between
from seafret.store.base import Store
from seafret.store.layout import SeriesKeys

PER_VERSION_ATTRIBUTES = ("period", "product_version", "fingerprint", "validation")


def read_series(store: Store, name: str, window: Window | None = None, as_of: datetime | None = None) -> xr.Dataset:
    """Return a window on the station's clock, or the whole record, as it stood at `as_of`."""
    keys = SeriesKeys(name)
    manifest = Manifest.load(store, keys.manifest)
    if not manifest.periods:
        published = series_folders(store)
        remedy = suggest(name, published) if published else "Publish it with `seafret run`."
        raise SeafretError(f"{store.location} holds no published series '{name}'. {remedy}")
    window = window or days_between(None, None)
    chosen = {
        period: known[-1]
        for period, record in manifest.periods.items()
        if Window.of_period(period).overlaps(window)
        and (known := [v for v in record.versions if as_of is None or v.published <= as_of])
    }
    parts = [
        from_netcdf(store.get(keys.version(period, v.number, v.data_file), v.files[v.data_file].sha256))
        for period, v in chosen.items()
    ]
    merged = _within(_merge(parts), window, timedelta(hours=manifest.about.utc_offset)) if parts else None
    if merged is None or not merged.sizes["time"]:
        raise SeafretError(
            f"{name} has nothing for those dates. Its periods are {min(manifest.periods)} to "
            f"{max(manifest.periods)}: widen --from, --to or --as-of."
        )
    return merged.assign_attrs(_merged_attributes(manifest, chosen, parts) | time_coverage(merged))


def write_series(dataset: xr.Dataset, path: Path) -> None:
    """Write NetCDF, or CSV: a row a time, a column a variable and label, flags in words, and no grids."""
    data = _as_table(dataset).to_csv().encode() if path.suffix.lower() == ".csv" else to_netcdf(encoded(dataset))
    try:
        path.write_bytes(data)
    except OSError as error:
        raise UsageError(f"{path} cannot be written: {error.strerror}. Choose another -o.") from None


def _time_axes(dataset: xr.Dataset) -> list[str]:
    return [str(name) for name in dataset.indexes if dataset[name].dtype.kind == "M"]


def _merge(parts: Sequence[xr.Dataset]) -> xr.Dataset:
    """Join the periods along each axis of time, such as days and months."""
    axes = _time_axes(parts[-1])
    joined = [
        xr.concat(
            [part[[name for name in part.data_vars if axis in part[name].dims]] for part in parts],
            axis,
            data_vars="all",
            coords="minimal",
            compat="override",
            join="outer",
        )
        for axis in axes
    ]
    # What has no time, such as a species' units, comes from the last period that has it.
    timeless = reduce(xr.Dataset.combine_first, (part.drop_dims(axes) for part in reversed(parts)))
    merged = xr.merge([*joined, timeless], compat="override", join="outer")
    for name, variable in merged.variables.items():
        variable.attrs = next(part[name].attrs for part in reversed(parts) if name in part.variables)
    merged.attrs = {}
    return merged


def _within(dataset: xr.Dataset, window: Window, clock_offset: timedelta) -> xr.Dataset:
    start, end = (np.datetime64(edge - clock_offset) for edge in (window.start, window.end))
    dataset = dataset.isel(time=(dataset["time"].values >= start) & (dataset["time"].values < end))
    if not dataset.sizes["time"]:
        return dataset
    # Other axes keep the intervals that the chosen times fall in.
    span = dataset[dataset["time"].attrs.get("bounds", "time")].values
    for axis in set(_time_axes(dataset)) - {"time"}:
        bounds = dataset[dataset[axis].attrs["bounds"]].values
        overlapping = (bounds[:, 1] > span.min()) & (bounds[:, 0] < span.max())
        dataset = dataset.isel({axis: overlapping | ((bounds[:, 0] >= span.min()) & (bounds[:, 1] <= span.max()))})
    return dataset


def _merged_attributes(
    manifest: Manifest, chosen: dict[str, Version], parts: Sequence[xr.Dataset]
) -> dict[str, object]:
    versions = ", ".join(f"{period} v{version.number}" for period, version in chosen.items())
    publisher = manifest.about.publisher
    year = max(version.published for version in chosen.values()).year
    citation = (
        f"{publisher.creator or publisher.institution or 'Seafret'} ({year}). {manifest.about.title}: {versions}."
    )
    attributes = {key: value for key, value in parts[-1].attrs.items() if key not in PER_VERSION_ATTRIBUTES}
    for key in ("input_files", "acknowledgment", "history"):
        attributes[key] = "\n".join(dict.fromkeys(line for part in parts for line in part.attrs[key].split("\n")))
    return (
        attributes
        | publisher_attributes(publisher)
        | {
            "id": manifest.series,
            "versions": versions,
            "status": "final" if all(v.status == "final" for v in chosen.values()) else "provisional",
            "citation": f"{citation} https://doi.org/{publisher.doi}" if publisher.doi else citation,
        }
    )


def _as_table(dataset: xr.Dataset) -> pd.DataFrame:
    columns = {}
    for name, variable in dataset.data_vars.items():
        others = [axis for axis in variable.dims if axis != "time"]
        if "time" in variable.dims and not others:
            columns[str(name)] = _column(variable)
        elif "time" in variable.dims and len(others) == 1 and others[0] in dataset.coords:
            labels = dataset[others[0]].values
            columns |= {f"{name}_{label!s}": _column(variable.isel({others[0]: i})) for i, label in enumerate(labels)}
    if dataset.attrs["simulated"] == "true":
        columns["simulated"] = pd.Series(True, dataset.indexes["time"])
    return pd.DataFrame(columns).tz_localize("UTC")


def _column(variable: xr.DataArray) -> "pd.Series[Any]":
    column = variable.to_series()
    if "flag_values" in variable.attrs:
        meanings = variable.attrs["flag_meanings"].split()
        return column.map(dict(zip(variable.attrs["flag_values"], meanings, strict=True)))
    return column.dt.tz_localize("UTC") if variable.dtype.kind == "M" else column
