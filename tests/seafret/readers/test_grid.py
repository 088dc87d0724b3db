import numpy as np
import pytest
import xarray as xr

from seafret.errors import BadFileError
from seafret.geography import Box
from seafret.netcdf import to_netcdf
from seafret.readers.grid import read_grid
from seafret.units import converted
from tests.support import raw_file


def globe():
    latitude, longitude = np.arange(90, -91, -10.0), np.arange(0, 360, 10.0)
    values = latitude[:, None] * 1000 + longitude
    return xr.Dataset({"field": (("lat", "lon"), values, {"units": "hPa"})}, coords={"lat": latitude, "lon": longitude})


def test_box_over_the_date_line_is_unbroken_and_enclosed():
    grid = read_grid(raw_file(to_netcdf(globe())), Box(-195, -15, -170, 0))
    assert grid["longitude"].values.tolist() == [-200, -190, -180, -170]
    assert grid["latitude"].values.tolist() == [-20, -10, 0]
    assert grid["field"].sel(latitude=-10, longitude=-190) == -10000 + 170


def test_undeclared_fill_is_missing():
    dataset = globe()
    dataset["field"][0, 0] = 9.96921e36
    assert read_grid(raw_file(to_netcdf(dataset)))["field"].isnull().sum() == 1


def test_units_are_converted_and_never_guessed():
    field = globe()["field"]
    assert converted(field, "Pa")[0, 0] == 9e6
    with pytest.raises(BadFileError, match="cannot be converted"):
        converted(field, "m s-1")
    with pytest.raises(BadFileError, match="states no units"):
        converted(field.drop_attrs(), "Pa")


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (lambda: to_netcdf(globe().sel(lat=slice(20, 0))), "outside the region"),
        (lambda: to_netcdf(globe().rename(lat="y")), "no axes of latitude"),
        (lambda: to_netcdf(globe())[:3000], "truncated or damaged"),
        (lambda: b"time,value", "not NetCDF"),
        (lambda: b"PK\x03\x04 and no more", "archive is truncated"),
    ],
)
def test_fault_is_named(data, message):
    with pytest.raises(BadFileError, match=message):
        read_grid(raw_file(data()), Box(0, 60, 10, 70))


@pytest.mark.parametrize(
    ("name", "variables", "times", "final"),
    [
        ("new_cds/Met_mhd_agage_201608.nc", {"u", "v", "t"}, 248, "true"),
        ("new_cds/coast_wind_1.nc", {"u10", "v10"}, 30, "false"),
        ("new_cds/flujos_valdivia_era5.nc", {"sst", "slhf"}, 600, "true"),
        ("old_cds/2020_2021.nc", {"u100", "v100"}, 22, "false"),
        ("old_cds/levels_download.nc", {"r", "t"}, 864, None),
        ("grib/era5-2mt-2019-03-uk.grib", {"t2m"}, 744, "true"),
        ("grib/era5-single-level-scalar-time.grib", {"t2m"}, 1, "true"),
    ],
)
def test_what_the_cds_really_sends(real_data, name, variables, times, final):
    grid = read_grid(raw_file(real_data / "baseline/era5" / name))
    assert variables <= set(grid)
    assert set(grid.dims) <= {"time", "level", "latitude", "longitude"}
    assert (grid.sizes["time"], grid["time"].dtype.kind, grid.attrs.get("final")) == (times, "M", final)
    assert "Copernicus" in grid.attrs["credit"]
    assert all(grid[variable].notnull().any(["latitude", "longitude"]).all() for variable in variables)


def test_both_versions_of_an_old_file_are_joined_and_not_added(real_data):
    path = real_data / "baseline/era5/old_cds/2020_2021.nc"
    expected = xr.load_dataset(path)["u100"].max("expver").sortby("latitude")
    np.testing.assert_allclose(read_grid(raw_file(path))["u100"], expected, rtol=1e-6)
