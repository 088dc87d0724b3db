"""A simulated Arctic with known truth.

A fresh, deep gyre sits in a basin with shelves. The halocline heaves and the surface freshens in patterns that
drift slowly, the seasons come and go, and buoys circle the gyre. The atlas is of an earlier, saltier time.
"""

from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from products.salinity.plane import Grid, from_plane, to_plane
from products.salinity.settings import STANDARD_DEPTHS
from products.salinity.surroundings import YEAR, as_days
from seafret.geography import Box
from seafret.science import Floats

GYRE = to_plane(np.array(75.5), np.array(210.0))
DEPTHS = (0, 5, 15, 30, 50, 100, 150, 200, 250, 300, 400, 600, 1000)
BUOYS = ((210, 75.5, 130), (208, 75.5, 300), (212, 76.5, 220), (180, 82, 250), (205, 80, 200))
"""The longitude and latitude that each circles, and its distance from there in km."""
DAYS_BETWEEN_CASTS = 12
WAVES = 24


def _random_field(seed: list[int], places: Floats, days: Floats, km: float, lifetime: float) -> Floats:
    """A sum of travelling waves, with unit variance."""
    rng = np.random.default_rng(seed)
    phases = places @ rng.normal(0, 1 / km, (2, WAVES)) + np.outer(days, rng.normal(0, 1 / lifetime, WAVES))
    return np.cos(phases + rng.uniform(0, 2 * np.pi, WAVES)).sum(axis=1) * np.sqrt(2 / WAVES)


def _profiles(places: Floats, depths: Floats, fresher: Floats | float, deeper: Floats | float) -> Floats:
    bowl = np.exp(-((places - GYRE) ** 2).sum(axis=1) / (2 * 500**2))
    surface, scale = 31.3 - 3.2 * bowl - fresher, 65 + 40 * bowl + deeper
    return 34.95 - (34.95 - surface)[:, None] * np.exp(-np.maximum(depths - 15, 0) / scale[:, None])


def true_salinity(places: Floats, days: Floats, depths: Floats, seed: int) -> Floats:
    """Return salinity by place and depth."""
    slow, heave = (_random_field([seed, part], places, days, 600, 900) for part in (0, 1))
    eddies = _random_field([seed, 2], places, days, 70, 40)
    melt = 0.5 * np.cos(2 * np.pi * (days - 250) / YEAR)
    return _profiles(places, depths, 1 + 0.5 * slow + 0.15 * eddies + melt, 8 + 4 * heave + 1.5 * eddies)


def elevation(latitude: Floats, longitude: Floats) -> Floats:
    """The shelf is wide in the west and narrow in the east."""
    edge = 73.5 + 2.5 * np.tanh((190 - longitude % 360) / 20)
    return np.where(latitude < 69.5, 100, -45 - 1850 * (1 + np.tanh(1.5 * (latitude - edge))))


def atlas(grid: Grid) -> xr.Dataset:
    depths = np.array(STANDARD_DEPTHS, dtype=float)
    values = _profiles(to_plane(*grid.centres), depths, 0, 0)
    values[depths > -elevation(*grid.centres)[:, None]] = np.nan
    field = xr.DataArray(values.T.reshape(-1, *grid.shape), {"depth": ("depth", depths, {"units": "m"}), **_axes(grid)})
    return field.assign_attrs(units="1").to_dataset(name="salinity")


def bathymetry(grid: Grid) -> xr.Dataset:
    field = xr.DataArray(elevation(*grid.centres).reshape(grid.shape), _axes(grid), attrs={"units": "m"})
    return field.to_dataset(name="elevation")


def _axes(grid: Grid) -> dict[str, Floats]:
    return {"latitude": grid.latitudes, "longitude": grid.longitudes}


def buoy_casts(first: date, last: date, seed: int) -> pd.DataFrame:
    """A cast depends on its date and the seed alone."""
    depths, tables = np.array(DEPTHS[1:], dtype=float), []
    dates = pd.date_range(first, last) + pd.Timedelta(hours=6)
    for number, (longitude, latitude, radius) in enumerate(BUOYS):
        times = dates[(dates.day_of_year - 1) % DAYS_BETWEEN_CASTS == 2 * number]
        days = as_days(times.to_numpy())
        angle = 2 * number - days * 3.5 / radius
        places = to_plane(np.array(latitude), np.array(longitude)) + radius * np.c_[np.cos(angle), np.sin(angle)]
        north, east = from_plane(places)
        salinity = true_salinity(places, days, depths, seed)
        salinity[depths > -elevation(north, east)[:, None]] = np.nan
        casts = pd.DataFrame({"platform": f"buoy{number + 1}", "time": times, "latitude": north, "longitude": east})
        casts.insert(0, "profile_id", casts["platform"] + times.strftime("_%Y%m%d"))
        rows = casts.loc[casts.index.repeat(depths.size)]
        tables.append(rows.assign(depth=np.tile(depths, len(casts)), salinity=salinity.ravel()).dropna())
    return pd.concat(tables, ignore_index=True)


def write_inputs(folder: Path, first: date, last: date, seed: int) -> dict[str, object]:
    """Write a table of casts for each half-year, an atlas and a sea floor, and return their config."""
    (folder / "casts").mkdir(parents=True, exist_ok=True)
    casts = buoy_casts(first, last, seed)
    for half, rows in casts.groupby(casts["time"].dt.strftime("%Y-") + np.where(casts["time"].dt.month < 7, "1", "2")):
        (folder / "casts" / f"{half}.csv").write_text("# Simulated\n" + rows.to_csv(index=False, float_format="%.4f"))
    box = Box(130, 66, 250, 90)
    for name, dataset in (
        ("atlas", atlas(Grid.filling(box, 24, 30))),
        ("floor", bathymetry(Grid.filling(box, 48, 60))),
    ):
        if not (folder / f"{name}.nc").exists():
            dataset.assign_attrs(title="Simulated").to_netcdf(folder / f"{name}.nc")
    return {
        "latitude_step": 0.5,
        "longitude_step": 2,
        "depths": list(DEPTHS),
        "profiles": {"path": "casts/*.csv"},
        "climatology": {"path": "atlas.nc"},
        "bathymetry": {"path": "floor.nc"},
    }
