import numpy as np
import pandas as pd
import pytest
import xarray as xr

from products.salinity.readers import grids
from products.salinity.settings import SalinitySettings
from products.salinity.surroundings import Surroundings
from seafret.errors import BadFileError
from seafret.netcdf import to_netcdf
from tests.support import raw_file

SETTINGS = SalinitySettings()
LATITUDES, LONGITUDES = np.arange(60.0, 90), np.arange(0.0, 360, 2)
DEPTH = ("depth", [0.0, 100, 1100], {"units": "m"})


def read(reader, content, name="grid.nc"):
    return reader(raw_file(to_netcdf(content) if isinstance(content, xr.Dataset) else content, name, SETTINGS))


def gridded(name, value, units, **axes):
    empty = xr.Dataset(coords=axes | {"lat": LATITUDES, "lon": LONGITUDES})
    return empty.assign(
        {name: (list(empty.sizes), np.full(list(empty.sizes.values()), value, float), {"units": units})}
    )


def near(field, latitude, longitude):
    return field.sel(latitude=latitude, longitude=longitude, method="nearest")


@pytest.fixture
def folder(real_data):
    return real_data / "salinity"


def test_woa_layout_gives_the_analysed_field_and_refuses_one_month():
    axes = {"time": ("time", [6.0], {"units": "months since 1955-01-01"}), "depth": DEPTH}
    atlas = gridded("s_mn", 20, "1e-3", **axes).merge(gridded("s_an", 31, "1e-3", **axes))
    atlas["s_mn"].attrs["standard_name"] = "sea_water_salinity"
    salinity = read(grids.read_climatology, atlas)["salinity"]
    assert salinity.dims == ("depth", "latitude", "longitude")
    assert (salinity == 31).all()
    with pytest.raises(BadFileError, match="annual file"):
        read(grids.read_climatology, atlas, "woa18_decav_s07_01.nc")


def test_floor_is_taken_as_depth_only_where_the_file_says_so():
    assert (read(grids.read_bathymetry, gridded("deptho", 900, "m"))["elevation"].round() == -900).all()
    with pytest.raises(BadFileError, match="below sea level"):
        read(grids.read_bathymetry, gridded("z", 900, "m"))
    with pytest.raises(BadFileError, match="covers the box"):
        read(grids.read_bathymetry, gridded("z", -900, "m").sel(lon=slice(0, 180)))


def test_pressure_in_pascals_and_ice_in_percent():
    time = pd.to_datetime(["2020-01-01"])
    pressure = read(grids.read_pressure, gridded("msl", 101500, "Pa", valid_time=time))
    np.testing.assert_allclose(pressure["sea_level_pressure"], 1015)
    np.testing.assert_allclose(
        read(grids.read_concentration, gridded("ice_conc", 80, "%", time=time))["ice_concentration"], 0.8
    )


def test_field_of_a_data_set_under_update_is_refused():
    from products.salinity.services import Glorys

    field = gridded("so", 30, "1e-3", time=pd.to_datetime(["2020-01-01", "2020-02-01"]), depth=DEPTH)
    field["so"][1] = np.nan
    with pytest.raises(BadFileError, match="being updated"):
        grids.read_salinity(raw_file(to_netcdf(field), settings=SETTINGS, source=Glorys()))


def test_oras5_layout_on_a_curvilinear_grid():
    longitude, latitude = np.meshgrid(LONGITUDES - 180, LATITUDES)
    values = np.broadcast_to(latitude / 10 + np.array([22, 23, 24])[:, None, None], (1, 3, *latitude.shape))
    dataset = xr.Dataset(
        {"vosaline": (("time_counter", "deptht", "y", "x"), values, {"units": "PSU"})},
        {
            "nav_lat": (("y", "x"), latitude),
            "nav_lon": (("y", "x"), longitude),
            "deptht": ("deptht", *DEPTH[1:]),
            "time_counter": pd.to_datetime(["2010-03-16"]),
        },
    )
    salinity = read(grids.read_salinity, dataset)["salinity"].sel(time="2010-03-16", depth=50)
    np.testing.assert_allclose(salinity.sel(latitude=75.25), 30, atol=1e-5)


def test_real_atlas_has_its_holes_filled_and_flagged(folder):
    inputs = {
        "climatology": read(grids.read_climatology, folder / "woa18_5deg.nc"),
        "bathymetry": read(grids.read_bathymetry, folder / "etopo5_north60.nc"),
    }
    surroundings = Surroundings(inputs, SETTINGS)
    latitude, longitude = np.array([77.5, 77.5, 75]), np.array([212.5, 167.5, 210])
    assert surroundings.atlas_was_filled(latitude, longitude)[:2, 2].tolist() == [False, True]
    assert np.abs(surroundings.atlas(latitude, longitude)[:, 2] - 29).max() < 1.5
    assert surroundings.water_depth(latitude, longitude)[2] == pytest.approx(3831, abs=30)


def test_real_atlases_in_other_layouts(folder):
    levitus = read(grids.read_climatology, folder / "levitus_1deg_north60.nc")["salinity"]
    assert near(levitus[0], 75, 210).item() == pytest.approx(30, abs=0.3)
    with pytest.raises(BadFileError, match=r"[Dd]epth"):
        read(grids.read_climatology, folder / "formats" / "woa18_5deg_depth_is_an_index.nc")


def test_real_ice_flags_are_not_ice(folder):
    ice = read(grids.read_concentration, folder / "nsidc_concentration_2003_2016.nc")["ice_concentration"]
    march = ice.sel(time="2007-03-01")
    assert ice.max() <= 1
    assert near(march, 78, 200) > 0.9
    assert near(march, 89, 200).isnull()
    assert near(march, 68.5, 205).isnull()


def test_real_drift_is_turned_to_east_and_north(folder):
    drift = read(grids.read_drift, folder / "nsidc_drift_climatology.nc")
    assert near(drift["eastward_drift"].sel(month=1), 72.1, 215).item() == pytest.approx(-3.6, abs=0.5)
    assert near(drift["eastward_drift"].sel(month=1), 84, 230) > 0
