import numpy as np
import xarray as xr

from seafret.readers.arm import good_values
from seafret.readers.ebas import read_ebas
from tests.support import raw_file


def test_arm_bits_mean_what_each_variable_says():
    attributes = {"bit_1_assessment": "Indeterminate", "bit_2_assessment": "Bad"}
    dataset = xr.Dataset({"x": ("time", [1, 2, 3, 4, -9999]), "qc_x": ("time", [0, 1, 2, 3, 0], attributes)})
    np.testing.assert_array_equal(good_values(dataset, "x"), [1, 2, np.nan, np.nan, np.nan])


def test_real_ebas_file(real_data):
    ebas = read_ebas(raw_file(next((real_data / "ccn/ebas").iterdir())))
    green = [c for c in ebas.columns if c.details.get("wavelength") == "550 nm" and "statistics" not in c.details]
    assert [column.component.split("_")[2] for column in green] == ["scattering", "backscattering"]
    assert (ebas.start.size, ebas.start[1], ebas.end[1]) == (8784, *np.array(["2020-01-01T01", "2020-01-01T02"], "M8"))
    assert green[0].values[:2].tolist() == [0.31, 0.51]
    assert np.nanmax(green[0].values) < 9999


def test_real_ebas_file_with_quoted_fields_and_a_flag_a_column(real_data):
    ebas = read_ebas(raw_file(next((real_data / "msa/formats/ebas").iterdir())))
    sugar = next(column for column in ebas.columns if column.component == "galactosan")
    assert (sugar.unit, sugar.details["statistics"]) == ("ng/m3", "arithmetic mean")
    assert "Atmos. Meas. Tech., 8, 125-147" in sugar.details["comment"]
