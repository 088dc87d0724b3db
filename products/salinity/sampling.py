"""Take values from latitude-longitude grids that have holes."""

import numpy as np
import xarray as xr
from scipy.interpolate import RegularGridInterpolator
from scipy.spatial import KDTree

from products.salinity.plane import mesh, to_plane
from seafret.science import Floats

NEIGHBOURS = 8
ZONAL_SMOOTHING = 0.25


def grid_places(field: xr.DataArray) -> Floats:
    return to_plane(*mesh(field["latitude"].values, field["longitude"].values))


def filled(field: xr.DataArray) -> xr.DataArray:
    """Fill each map's holes from its nearest cells that have values, by inverse squared distance."""
    places = grid_places(field)
    maps = field.values.reshape(-1, len(places)).astype(float)
    alike: dict[bytes, list[int]] = {}
    for index, values in enumerate(maps):
        alike.setdefault(np.isnan(values).tobytes(), []).append(index)
    for indices in alike.values():
        holes = np.isnan(maps[indices[0]])
        if holes.any() and not holes.all():
            ranks = np.arange(min(NEIGHBOURS, int((~holes).sum()))) + 1
            distances, nearest = KDTree(places[~holes]).query(places[holes], ranks)
            weights = 1 / (distances**2 + 1)
            for index in indices:
                maps[index, holes] = np.average(maps[index, ~holes][nearest], axis=1, weights=weights)
    return field.copy(data=maps.reshape(field.shape))


def evened(field: xr.DataArray) -> xr.DataArray:
    """Smooth along parallels to a quarter of the step between them, or noise shows as spokes around the pole."""
    latitudes, longitudes = np.radians(field["latitude"].values), np.radians(field["longitude"].values)
    chords = 2 * np.sin(np.subtract.outer(longitudes, longitudes) / 2)
    width = ZONAL_SMOOTHING * np.median(np.diff(latitudes))
    values = field.transpose("latitude", "longitude", ...).copy()
    for row, latitude in zip(values.values, latitudes, strict=True):
        weights = np.exp(-0.5 * (chords * np.cos(latitude) / width) ** 2)
        row[:] = weights / weights.sum(axis=1, keepdims=True) @ row
    return values.transpose(*field.dims)


def sample(field: xr.DataArray, latitude: Floats, longitude: Floats) -> Floats:
    """Interpolate bilinearly, holding the edges' values beyond them. The points come first in the result."""
    values = field.transpose("latitude", "longitude", ...).values.astype(float)
    latitudes, longitudes = field["latitude"].values, field["longitude"].values
    if 0 < 90 - latitudes[-1] <= np.diff(latitudes).max():
        # All meridians must meet in one value.
        pole = np.broadcast_to(values[-1].mean(axis=0), values[-1:].shape)
        values, latitudes = np.concatenate([values, pole]), np.append(latitudes, 90)
    if 0 < longitudes[0] + 360 - longitudes[-1] <= 1.5 * np.diff(longitudes).max():
        values = np.concatenate([values[:, -1:], values, values[:, :1]], axis=1)
        longitudes = np.r_[longitudes[-1] - 360, longitudes, longitudes[0] + 360]
    west = (longitudes[0] + longitudes[-1]) / 2 - 180
    points = np.clip(latitude, *latitudes[[0, -1]]), np.clip((longitude - west) % 360 + west, *longitudes[[0, -1]])
    return RegularGridInterpolator((latitudes, longitudes), values)(points)


def level_weights(levels: Floats, wanted: Floats) -> Floats:
    """Return the matrix that interpolates linearly from levels to others, holding the ends."""
    return np.column_stack([np.interp(wanted, levels, unit) for unit in np.eye(levels.size)])


def on_levels(field: xr.DataArray, depths: Floats) -> xr.DataArray:
    """Interpolate in depth. A value is missing where a level that it needs is."""
    weights = xr.DataArray(level_weights(field["depth"].values, depths), dims=("wanted", "depth"))
    values, missing = (xr.dot(part, weights, dim="depth", optimize=True) for part in (field.fillna(0), field.isnull()))
    return values.where(missing == 0).rename(wanted="depth").assign_coords(depth=depths).transpose(*field.dims)
