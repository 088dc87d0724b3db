"""Where the air came from: quick back trajectories, summed up as features."""

from collections.abc import Mapping

import numpy as np
import xarray as xr

from seafret.geography import EARTH_RADIUS
from seafret.readers.times import Times
from seafret.trajectories import Paths, back_trajectories, geostrophic_wind

PATH_HOURS = 120
POSITION_HOURS = (6, 12, 24, 36, 48, 72, 96, 120)
EXTREME_HOURS = (24, 72)
# Friction turns the wind towards low pressure and slows it: degrees, and the share of the speed that is left.
FRICTION = {"geostrophic": (0, 1.0), "over_sea": (20, 0.8), "over_land": (35, 0.6)}
# Patches of ground as (km from the site, bearing in degrees, width in km). They widen as the paths grow unsure.
PATCHES = ((0, 0, 150), *((km, bearing, 0.45 * km) for km in (250, 550, 1100, 2000) for bearing in range(0, 360, 45)))
FADING_HOURS = 96
RESIDENCE = "path_residence"

Singles = np.typing.NDArray[np.float32]
Wind = tuple[xr.DataArray, xr.DataArray]


def steering_winds(weather: xr.Dataset) -> dict[str, Wind]:
    """Return the gridded winds by height, or geostrophic winds where there is only sea-level pressure."""
    grids = {str(name): weather[name] for name in weather.data_vars if "latitude" in weather[name].dims}
    held = {name: ~np.isnan(grid.values).all(axis=(1, 2)) for name, grid in grids.items()}
    winds = {}
    for height in ("850", "10"):
        u, v = f"u{height}_grid", f"v{height}_grid"
        if u in grids and v in grids and (both := held[u] & held[v]).any():
            winds[height] = grids[u][both], grids[v][both]
    if winds or not np.any(held.get("msl_grid", False)):
        return winds
    east, north = geostrophic_wind(grids["msl_grid"][held["msl_grid"]])
    for name, (degrees, speed) in FRICTION.items():
        turn = np.deg2rad(degrees) * np.sign(weather["latitude"])
        along, across = speed * np.cos(turn), speed * np.sin(turn)
        winds[name] = east * along - north * across, east * across + north * along
    return winds


def path_features(
    winds: Mapping[str, Wind], latitude: float, longitude: float, arrivals: Times, known_until: Times
) -> tuple[list[str], Singles]:
    """Return names, and values by arrival: each path's positions and extremes, and the time spent over each patch."""
    columns: dict[str, Singles] = {}
    residence = np.zeros((len(PATCHES), arrivals.size), dtype=np.float32)
    for name, wind in winds.items():
        paths = back_trajectories(*wind, latitude, longitude, arrivals, PATH_HOURS, known_until)
        north, east = kilometres_from_site(paths, latitude, longitude)
        for what, values in (("north", north), ("east", east), ("distance", np.hypot(north, east))):
            columns |= {f"path_{name}_{what}_{hour}h": values[:, hour] for hour in POSITION_HOURS}
        for what, values in (("n", north), ("e", east), ("ne", north + east), ("nw", north - east)):
            for hour in EXTREME_HOURS:
                columns[f"path_{name}_least_{what}_{hour}h"] = values[:, : hour + 1].min(axis=1)
                columns[f"path_{name}_most_{what}_{hour}h"] = values[:, : hour + 1].max(axis=1)
        residence += _residence(north, east)
    if winds:
        labels = (f"{RESIDENCE}_{km}km_{bearing}" for km, bearing, _ in PATCHES)
        columns |= dict(zip(labels, np.sqrt(residence), strict=True))
    return list(columns), np.reshape(list(columns.values()), (-1, arrivals.size)).T


def kilometres_from_site(paths: Paths, latitude: float, longitude: float) -> tuple[Singles, Singles]:
    """Project onto the plane that touches the site, which suits any latitude. A path stays where it left the grid."""
    last = np.maximum(np.isfinite(paths.latitude).sum(axis=1, keepdims=True) - 1, 0)
    hours = np.minimum(np.arange(paths.latitude.shape[1]), last)
    phi, lam = (
        np.deg2rad(np.take_along_axis(angle, hours, axis=1), dtype=np.float32)
        for angle in (paths.latitude, paths.longitude - longitude)
    )
    site, radius = np.float32(np.deg2rad(latitude)), EARTH_RADIUS / 1000
    north = np.cos(site) * np.sin(phi) - np.sin(site) * np.cos(phi) * np.cos(lam)
    east = np.cos(phi) * np.sin(lam)
    return radius * north, radius * east


def _residence(north: Singles, east: Singles) -> Singles:
    hours = np.arange(1, PATH_HOURS, 3)
    north, east, fading = north[:, hours], east[:, hours], np.exp(-hours / FADING_HOURS, dtype=np.float32)
    totals = []
    for km, bearing, width in np.array(PATCHES, dtype=np.float32):
        squared = (north - km * np.cos(np.deg2rad(bearing))) ** 2 + (east - km * np.sin(np.deg2rad(bearing))) ** 2
        # The floor avoids subnormal numbers, which are slow. A row's sum is the same whatever rows lie beside it.
        totals.append((np.exp(np.maximum(-squared / (2 * width**2), -30)) * fading).sum(axis=1))
    return np.array(totals)
