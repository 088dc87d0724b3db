"""A simulated coastal station with known truth.

Waves of pressure drift over a mean westerly. The air is polluted in so far as its true trajectory,
which feels winds finer than the written grid, has crossed a continent to the east.
"""

from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from products.baseline.paths import kilometres_from_site
from products.baseline.settings import SITES, BaselineSettings
from seafret.readers.times import Times
from seafret.science import Floats
from seafret.trajectories import back_trajectories, geostrophic_wind

SITE = BaselineSettings(latitude=SITES["mhd"][0], longitude=SITES["mhd"][1])
EPOCH = np.datetime64("2020-01-01", "ns")
WAVES = 12
SOURCE_HOURS = 72
CLEAN_BELOW = 0.05
# Each gas has its level in 2020, yearly growth, seasonal swing, noise and typical plume, in ppt.
GASES = {"HFC-134a": (118, 5.5, 0.8, 0.4, 14), "CH2Cl2": (62, 2.0, 7.0, 0.8, 30)}


def simulate_pressure(times: Times, settings: BaselineSettings, seed: int) -> xr.DataArray:
    """Return sea-level pressure on the series' own grid."""
    box, step, rng = settings.weather_box, settings.grid_degrees, np.random.default_rng([seed, 0])
    latitude, longitude = np.arange(box.south, box.north + 1, step), np.arange(box.west, box.east + 1, step)
    days, north, east = _days(times), latitude[:, None] - settings.latitude, longitude - settings.longitude
    pressure = np.full((times.size, latitude.size, longitude.size), 101300 - 45 * np.sign(settings.latitude) * north)
    for _ in range(WAVES):
        place = rng.uniform(-0.14, 0.14) * north + rng.uniform(0.02, 0.1) * east + rng.uniform(0, 2 * np.pi)
        turn = 2 * np.pi * days[:, None, None] / rng.uniform(4, 25)
        pressure += 420 * (np.cos(place) * np.cos(turn) + np.sin(place) * np.sin(turn))
    coordinates = {"time": times, "latitude": latitude, "longitude": longitude}
    return xr.DataArray(pressure.astype(np.float32), coordinates, name="msl", attrs={"units": "Pa"})


def simulate_era5(pressure: xr.DataArray, seed: int = 0) -> xr.Dataset:
    """Return the paper's eight variables under ERA5's names, as noisy functions of the pressure."""
    rng = np.random.default_rng([seed, 9])

    def noisy(field: xr.DataArray, spread: float, units: str) -> xr.DataArray:
        return (field + spread * rng.standard_normal(field.shape, dtype=np.float32)).assign_attrs(units=units)

    east, north = geostrophic_wind(pressure)
    levels = {"pressure_level": ("pressure_level", [850, 500], {"units": "hPa"})}
    aloft = xr.DataArray(np.array([0.9, 1.4], dtype=np.float32), levels, "pressure_level")
    return xr.Dataset(
        {
            "u10": noisy(0.6 * east - 0.2 * north, 1, "m s**-1"),
            "v10": noisy(0.6 * north + 0.2 * east, 1, "m s**-1"),
            "u": noisy(east * aloft, 2, "m s**-1"),
            "v": noisy(north * aloft, 2, "m s**-1"),
            "sp": noisy(pressure, 20, "Pa"),
            "blh": noisy(500 + 30 * np.hypot(east, north), 80, "m"),
        }
    ).rename(time="valid_time")


def simulate_record(times: Times, pressure: xr.DataArray, settings: BaselineSettings, seed: int) -> pd.DataFrame:
    """Return GASES and the true `baseline` at these times, which the pressure must reach back before."""
    east_wind, north_wind = geostrophic_wind(pressure)
    drift = xr.DataArray(2.5 * np.sin(_days(pressure["time"].values) * 1.3), dims="time")
    site = settings.latitude, settings.longitude
    paths = back_trajectories(0.8 * east_wind, 0.8 * north_wind + drift, *site, times, SOURCE_HOURS)
    north, east = kilometres_from_site(paths, *site)
    exposure = np.exp(-(((east - 800) / 450) ** 2) - ((north + 200) / 550) ** 2)[:, 1:].sum(axis=1) / 12
    years = _days(times) / 365.25
    record = {}
    for number, (name, (level, growth, swing, noise, plume)) in enumerate(GASES.items(), 1):
        scatter, strength = np.random.default_rng([seed, number]).standard_normal((times.size, 2)).T
        background = level * np.exp(growth / level * years) + swing * np.cos(2 * np.pi * (years - 0.25))
        record[name] = background + noise * scatter + plume * exposure * np.exp(0.3 * strength)
    return pd.DataFrame(record | {"baseline": (exposure < CLEAN_BELOW).astype(int)}, pd.Index(times, name="time"))


def write_inputs(folder: Path, first: date, last: date, seed: int) -> dict[str, object]:
    """Write monthly files of observations, weather and labels."""
    start, end = np.datetime64(first, "ns"), np.datetime64(last, "ns") + np.timedelta64(1, "D")
    hour = np.timedelta64(1, "h")
    pressure = simulate_pressure(np.arange(start - 144 * hour, end + 12 * hour, 6 * hour), SITE, seed)
    record = simulate_record(np.arange(start + hour, end, 4 * hour), pressure, SITE, seed).round(3)
    for name in ("observations", "weather", "labels"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    for month, rows in record.groupby(pd.DatetimeIndex(record.index).strftime("%Y-%m")):
        rows[list(GASES)].add_suffix(" (ppt)").to_csv(folder / "observations" / f"{month}.csv")
        rows["baseline"].to_csv(folder / "labels" / f"{month}.csv")
    pressure = pressure.sel(time=pressure["time"] < end)
    for month, fields in pressure.groupby(pressure["time"].dt.strftime("%Y-%m")):
        fields.to_netcdf(folder / "weather" / f"{month}.nc")
    return {
        "latitude": SITE.latitude,
        "longitude": SITE.longitude,
        "observations": {"path": "observations/*.csv", "scale": "simulated"},
        "weather": {"path": "weather/*.nc"},
        "labels": {"path": "labels/*.csv"},
    }


def _days(times: Times) -> Floats:
    return (times - EPOCH) / np.timedelta64(1, "D")
