import io
import zipfile

import gsw
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

from products.salinity.readers.instruments import read_cnv, read_itp
from products.salinity.readers.samples import LEVELS, Samples, on_standard_levels
from products.salinity.readers.tables import read_copernicus, read_plain, read_udash
from products.salinity.readers.wod import read_wod
from products.salinity.settings import SalinitySettings
from seafret.errors import BadFileError, NothingWantedError
from tests.support import raw_file

HEADER = "profile_id,platform,time,latitude,longitude,depth,salinity\n"


def file_of(content, box=(140, 68, -120, 90), **keys):
    return raw_file(content, settings=SalinitySettings(box=box), **keys)


def table(*samples, header=HEADER, place="75,-150"):
    return header + "".join(f"a,ship,2010-08-01 12:00,{place},{depth},{salinity}\n" for depth, salinity in samples)


def levels(depths, salinities):
    samples = Samples(np.zeros(len(depths), dtype=int), np.array(depths, float), np.array(salinities, float))
    return pd.Series(on_standard_levels(samples, 1)[0], LEVELS).dropna().to_dict()


def zipped(**members):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return packed.getvalue()


@pytest.fixture
def formats(real_data):
    return real_data / "salinity" / "formats"


def test_levels_are_neither_extrapolated_nor_drawn_across_gaps():
    assert levels([8, 12, 60, 198], [28, 30, 32, 34]) == {10: 29, 60: 32, 200: 34}


def test_spike_goes_and_halocline_stays():
    assert levels([5, 10, 15, 20, 25], [28, 25, 28, 31, 31]) == {5: 28, 10: 28, 15: 28, 20: 31, 25: 31}


def test_water_too_fresh_for_its_depth_goes():
    assert levels([500, 700], [34.8, 31]) == {500: 34.8}


def test_sensor_that_is_mostly_out_of_range_leaves_only_what_the_gate_masks():
    assert levels([10, 50, 100], [35.9, 38, 40]) == {50: 38, 100: 40}


@given(st.lists(st.floats(0, 1100), min_size=2, max_size=60, unique=True), st.randoms())
def test_linear_profiles_are_kept_in_any_order_and_never_mix(depths, random):
    rows = [(cast, depth, 33.6 + cast + depth / 1000) for cast in (0, 1) for depth in depths]
    random.shuffle(rows)
    values = on_standard_levels(Samples(*map(np.array, zip(*rows, strict=True))), 2)
    expected = 33.6 + np.arange(2)[:, None] + LEVELS / 1000
    assert not (np.abs(values - expected) > 0.0151).any()


def test_pressure_and_other_units_of_depth_are_converted():
    dbar = table(
        *((gsw.p_from_z(-z, 75), 34 + z / 1000) for z in (480, 520)), header=HEADER.replace("depth", "pressure")
    )
    feet = table(*((z / 0.3048, 34 + z / 1000) for z in (480, 520)), header=HEADER.replace("depth", "depth (ft)"))
    for text in (dbar, feet):
        assert read_plain(file_of(text))["salinity"].sel(depth=500).item() == pytest.approx(34.5, abs=1e-4)


def test_both_conventions_of_longitude_agree():
    xr.testing.assert_equal(*(read_plain(file_of(table((10, 30), place=f"75,{east}"))) for east in (210, -150)))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (table((10, 30), header=HEADER.replace("salinity", "salinity (g/kg)")), "practical"),
        (table((-10, 30), (-20, 31)), "positive downwards"),
        (table((10, 30), place="-150,75"), "swapped"),
        (table((10, 30), header=HEADER.replace("depth", "level")), "depth or pressure"),
        (table((10, 30)) + "a,ship,2011-08-01 12:00,75,-150,10,31\n", "an id of its own"),
    ],
)
def test_doubtful_tables_are_refused(text, cause):
    with pytest.raises(BadFileError, match=cause):
        read_plain(file_of(text))


def test_one_unreadable_position_does_not_lose_its_cast():
    assert read_plain(file_of(table((10, 30), (15, 31)).replace("75,", "#REF!,", 1)))["latitude"].item() == 75


def test_casts_elsewhere_are_no_fault():
    with pytest.raises(NothingWantedError):
        read_plain(file_of(table((10, 30), place="75,10")))


def test_native_udash_with_flags_and_an_unknown_hour():
    header = (
        "Prof_no Cruise Station Platform Type yyyy-mm-ddThh:mm Longitude_[deg] Latitude_[deg] Pressure_[dbar] "
        "Depth_[m] QF Temp_[°C] QF Salinity_[psu] QF Source\n"
    )
    rows = [(10, 0, 0, 29), (50, 0, 4, 31), (100, 1, 0, 32), (200, 0, 0, -999), (300, 0, 4, 34.6), (400, 0, 0, 34.8)]
    body = "".join(f"7 itp3 1 D CTD 2006-03-04T99:99 -150 75 0 {z} {a} -1 5 {s} {b} whoi\n" for z, a, b, s in rows)
    cast = read_udash(file_of(zipped(year=header + body))).isel(time=0)
    assert cast["salinity"].to_series().dropna().to_dict() == pytest.approx({10: 29, 400: 34.8})
    assert (cast["time"].values, cast["platform"].item()) == (np.datetime64("2006-03-04T12:00"), "itp3")


def test_copernicus_table_has_the_toolbox_columns():
    from copernicusmarine.download_functions.download_sparse import COLUMNS_ORDER_DEPTH

    rows = pd.DataFrame(
        [("PSAL", 1, 10, 29, 1), ("PSAL", 1, 50, 31, 4), ("TEMP", 1, 100, 2, 1), ("PSAL", 2, 10, 30, 2)],
        columns=["variable", "time", "depth", "value", "value_qc"],
    ).assign(
        time=lambda rows: [f"2020-01-0{day}T00:00:00Z" for day in rows["time"]],
        platform_id="48",
        latitude=75,
        longitude=-150,
    )
    casts = read_copernicus(file_of(rows.reindex(columns=COLUMNS_ORDER_DEPTH).to_csv(index=False)))
    assert casts["salinity"].dropna("depth", how="all").values.tolist() == [[29], [30]]


def test_real_udash_export(formats):
    path = formats / "udash_SML2A_Temperature_test.csv.gz"
    casts = read_udash(file_of(path, box=(0, 55, 360, 90)))
    assert casts.sizes["time"] == 101
    assert casts["salinity"].values[casts["profile_id"] == "490"][0, 0] == pytest.approx(34.956)


def test_real_itp_files_in_an_archive(formats):
    members = {name: (formats / f"{name}.dat.gz").read_bytes() for name in ("itp1grd0001_7rows", "itp99grd0000")}
    casts = read_itp(file_of(zipped(**members, itp1rawlocs="%year day longitude latitude\n")))
    assert casts["profile_id"].values.tolist() == ["itp1_0001", "itp99_0000"]
    assert casts["time"].values[0] == np.datetime64("2005-08-16T06:00:01")
    assert casts["salinity"].sel(depth=15)[0].item() == pytest.approx(29.61, abs=0.005)
    assert casts["salinity"][1].dropna("depth")["depth"].values.tolist() == [550, 600, 650, 700, 750]


@pytest.mark.parametrize(("reader", "name"), [(read_itp, "itp99grd0000.dat.gz"), (read_cnv, "d201211_0011.cnv.gz")])
def test_truncated_casts_are_refused(formats, reader, name):
    lines = raw_file(formats / name).data.splitlines(keepends=True)
    with pytest.raises(BadFileError, match="Copy it again"):
        reader(file_of(b"".join(lines[:-5])))


def test_real_cnv_agrees_with_the_profile_table(formats):
    cast = read_cnv(file_of(formats / "d201211_0047.cnv.gz")).isel(time=0)
    rows = pd.read_csv(formats.parent / "profiles.csv.gz").query("platform == 'LSSL'")
    rows = rows[np.isclose(rows["latitude"], cast["latitude"], atol=1e-3)]
    assert len(rows) > 40
    np.testing.assert_allclose(cast["salinity"].sel(depth=rows["depth"].values), rows["salinity"], atol=1e-3)
    assert cast["platform"].item() == "CCGS Louis St-Laurent"


def test_real_wod_keeps_rows_apart_and_applies_flags(formats, tmp_path):
    original = raw_file(formats / "ocldb1570984477.6279_OSD.nc.gz")
    with original.open_netcdf(decode_times=False) as opened:
        moved = opened[[name for name in opened.variables if name.startswith(("z", "Sal", "wod_", "WOD_"))]].load()
    moved = moved.assign_coords(lat=moved["lat"] * 0 + 75, lon=moved["lon"] * 0 - 150).drop_encoding()
    moved["Salinity_WODprofileflag"][1] = 3
    moved["Salinity_IQUODflag"][0] = 1
    moved.to_netcdf(tmp_path / "moved.nc")

    casts = read_wod(file_of(tmp_path / "moved.nc"))

    assert casts["time"].values[0] == np.datetime64("1934-08-07T00:06")
    np.testing.assert_allclose(casts["salinity"][0].sel(depth=[0, 10]), [np.nan, 33.49], atol=1e-4)
    assert casts["salinity"][1].isnull().all()
    rows = int(moved["Salinity_row_size"][-1])
    assert moved["z"][-rows] == 0
    assert casts["salinity"][-1, 0] == moved["Salinity"][-rows]
    with pytest.raises(NothingWantedError):
        read_wod(file_of(original.data))
