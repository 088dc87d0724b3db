import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from products.salinity import simulator
from products.salinity.casts import apart_from, without_duplicates, without_gross_errors
from products.salinity.plane import Grid, from_plane, lattice_around, to_plane
from products.salinity.sampling import sample
from products.salinity.settings import SalinitySettings
from products.salinity.surroundings import Surroundings


def casts(*rows):
    source, platform, hours, latitude, salinity = map(list, zip(*rows, strict=True))
    coords = {"source": source, "platform": platform, "latitude": latitude, "longitude": [180.0] * len(rows)}
    return xr.Dataset(
        {"salinity": (("time", "depth"), np.add.outer(salinity, [0, 1, 2]))},
        {"time": pd.Timestamp("2010") + pd.to_timedelta(hours, "h"), **{k: ("time", v) for k, v in coords.items()}},
    )


def test_copies_go_and_their_platform_is_recognised():
    found = without_duplicates(
        casts(
            ("wod", "US1", 0.1, 75.01, 30.1),
            ("itp", "ITP1", 0, 75, 30),
            ("itp", "ITP1", 6, 75, 30),
            ("udash", "itp-1", 12, 75, 30.001),
            ("itp", "ITP1", 100, 76, 30),
            ("wod", "US1", 100, 76, 30),
            ("wod", "US1", 200, 77, 30),
            ("cnv", "ship", 3, 75, 29),
        )
    )
    assert found["source"].values.tolist() == ["itp", "itp", "itp", "wod", "cnv"]
    assert found["platform"].values.tolist() == ["ITP1"] * 4 + ["ship"]


def test_gross_errors_go_in_the_basin_and_stay_on_the_shelf():
    settings = SalinitySettings(depths=(0, 5, 10))
    grid = Grid.filling(settings.box, 22, 20)
    surroundings = Surroundings(
        {"climatology": simulator.atlas(grid), "bathymetry": simulator.bathymetry(grid)}, settings
    )
    given = casts(("itp", "fouled", 0, 80, 12), ("itp", "fresh", 50, 80, 25), ("cnv", "plume", 0, 72, 12))
    assert without_gross_errors(given, surroundings)["platform"].values.tolist() == ["fresh", "plume"]


def test_cruise_is_taken_out_of_the_archives():
    archive = casts(("wod", "CA1", 0, 75, 30), ("wod", "CA1", 50, 76, 31))
    assert apart_from(archive, casts(("cnv", "ship", 0.2, 75, 30)))["latitude"].values.tolist() == [76]


@given(st.floats(55, 89.9), st.floats(-179.9, 179.9))
def test_plane_and_lattice_lose_nothing(latitude, longitude):
    places = to_plane(np.array([latitude]), np.array([longitude]))
    np.testing.assert_allclose(np.ravel(from_plane(places)), [latitude, longitude], atol=1e-6)
    nodes, weights = lattice_around(places)
    np.testing.assert_allclose(weights @ nodes, places, atol=1e-6)


def test_cells_add_up_to_the_sphere():
    assert Grid.of(SalinitySettings()).areas.sum() == pytest.approx(
        2 * np.pi * 6371**2 * (1 - np.sin(np.radians(68))) / 3.6
    )


def test_sampling_closes_the_circle_and_the_pole():
    field = xr.DataArray([[0.0, 1, 2, 3]] * 2, {"latitude": [80.0, 87], "longitude": [45.0, 135, 225, 315]})
    np.testing.assert_allclose(
        sample(field, np.array([82, 90, 90, 82]), np.array([0, 45, 315, -135])), [1.5, 1.5, 1.5, 2]
    )


@pytest.mark.parametrize(
    "wrong", [{"box": [68, 140, 90, 240]}, {"depths": [0, 7]}, {"box": [0, 55, 360, 90], "latitude_step": 0.05}]
)
def test_unworkable_settings_are_refused(wrong):
    with pytest.raises(ValidationError):
        SalinitySettings(**wrong)
