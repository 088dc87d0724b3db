import numpy as np
import pytest
import xarray as xr

from seafret.geography import EARTH_RADIUS
from seafret.trajectories import AIR_DENSITY, EARTH_ROTATION, back_trajectories, geostrophic_wind

TIMES = np.arange("2020-01-01", "2020-01-14", dtype="datetime64[D]").astype("datetime64[ns]")


def field(function, latitudes, longitudes):
    empty = xr.DataArray(0.0, coords=[("time", TIMES), ("latitude", latitudes), ("longitude", longitudes)])
    return empty + function(np.deg2rad(empty["latitude"]), np.deg2rad(empty["longitude"]))


@pytest.mark.parametrize("start", [(0, 90), (60, -90), (10, 80)])
def test_solid_body_rotation_over_the_poles_closes(start):
    speed = 2 * np.pi * EARTH_RADIUS / (240 * 3600)
    grid = np.arange(-90, 91, 2.5), np.arange(-180, 180, 2.5)
    eastward = field(lambda phi, lam: speed * np.sin(phi) * np.cos(lam), *grid)
    northward = field(lambda phi, lam: -speed * np.sin(lam), *grid)
    paths = back_trajectories(eastward, northward, *start, TIMES[-1:], 240)
    assert np.abs(paths.latitude).max() > 79
    miss = np.hypot(
        paths.latitude[0, -1] - start[0], (paths.longitude[0, -1] - start[1]) * np.cos(np.deg2rad(start[0]))
    )
    assert miss < 0.001 * 360


def test_path_crosses_the_date_line_and_ends_at_the_edge():
    grid = np.arange(-5, 6.0), np.arange(-190, -169.0)
    degree_an_hour = np.deg2rad(EARTH_RADIUS) / 3600
    eastward, calm = (field(lambda phi, lam, u=u: u, *grid) for u in (degree_an_hour, 0))
    longitude = back_trajectories(eastward, calm, 0, -175.2, TIMES[-1:], 20).longitude[0]
    np.testing.assert_allclose(longitude[:15], -175.2 - np.arange(15), atol=0.01)
    assert np.isnan(longitude[15:]).all()


def test_later_fields_can_be_kept_out():
    calm = field(lambda phi, lam: 0, np.arange(40, 60.0), np.arange(-20, 20.0))
    gale = calm.where(calm["time"] <= TIMES[5], 20)
    arrival = TIMES[5:6] + np.timedelta64(12, "h")
    assert back_trajectories(gale, calm, 50, 0, arrival, 12).longitude[0, -1] < -1
    assert back_trajectories(gale, calm, 50, 0, arrival, 12, known_until=arrival).longitude[0, -1] == pytest.approx(0)


@pytest.mark.parametrize("hemisphere", [1, -1])
def test_pressure_falling_poleward_gives_westerlies(hemisphere):
    pressure = field(
        lambda phi, lam: 1e5 - 1e-3 * EARTH_RADIUS * abs(phi), hemisphere * 45 + np.arange(-2, 3.0), [0.0, 1]
    )
    eastward, northward = geostrophic_wind(pressure)
    expected = 1e-3 / (AIR_DENSITY * 2 * EARTH_ROTATION * np.sin(np.pi / 4))
    assert (eastward[0, 2, 0], northward[0, 2, 0]) == pytest.approx((expected, 0))
