import gzip
from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pytest

from products.npf.classes import DayClass
from products.npf.grid import LOG_WIDTH, on_common_grid
from products.npf.readers import archives, dmps, labels, tables
from products.npf.smartsmear import VARIABLES
from seafret.errors import BadFileError
from seafret.settings import SeriesSettings
from tests.support import Project, Reply, raw_file, serving

FINLAND = SeriesSettings(utc_offset=2)
SUM = "0 0 1e-8 1e-7 2e-8 4e-8 8e-8\n101.5 100 100 100 100 100 100\n101.75 0 0 0 0 0 0\n"
AIM = """Sample File,C:\\x.S80
Channels/Decade,64
Units,dw/dlogDp
Weight,Number
Sample #,Date,Start Time,Diameter Midpoint, 10.2, 20.2, 30.0, 40.0, 51.4,Scan Up Time(s),Median(nm),Comment
1,11/22/16,15:20:48,,1,2,3,4,5,120,40.5,
"""


def total_number(scans):
    return on_common_grid(scans)["dndlogdp"].sum("diameter").values * LOG_WIDTH


def test_sum_file_gives_utc_and_nanometres_in_order():
    scans = dmps.read_sum(raw_file(SUM, "2016/dm160410.sum", FINLAND))
    assert scans["time"].values[0] == np.datetime64("2016-04-10T10:00")
    np.testing.assert_allclose(scans["diameter"], [10, 20, 40, 80, 100])
    assert scans["dndlogdp"].isnull().all("diameter").values.tolist() == [False, True]


@pytest.mark.parametrize(
    ("text", "name", "message"),
    [
        (SUM[:-6], "dm160410.sum", "truncated"),
        (SUM.splitlines()[0], "dm160410.sum", "no scans"),
        (SUM, "today.sum", "holds no date"),
        (SUM, "dm160411.sum", "count 1 January 00:00 as 1.0"),
        (SUM.replace("101.5 100", "101.5 500"), "dm160410.sum", "not dN/dlog10Dp"),
    ],
)
def test_faulty_sum_file_is_named(text, name, message):
    with pytest.raises(BadFileError, match=message):
        dmps.read_sum(raw_file(text, name))


def test_real_sum_file_keeps_its_total_on_the_common_grid(real_data):
    path = real_data / "npf/hyytiala/sum/2016/dm160410.sum.gz"
    stated = np.loadtxt(path)[1:, 1]
    np.testing.assert_allclose(total_number(dmps.read_sum(raw_file(path))), stated, rtol=0.03)


def test_plain_table_takes_columns_in_any_order_and_stated_units():
    scans = tables.read_plain(raw_file("Time;total;50 nm;3,5;0,1 µm;10nm;20 (nm)\n13.4.2016 10:00;99;4;1;5;2;3,5\n"))
    assert scans["diameter"].values.tolist() == [3.5, 10, 20, 50, 100]
    assert scans["dndlogdp"].values.tolist() == [[1, 2, 3.5, 4, 5]]


def test_diameters_in_metres_are_quarantined(tmp_path):
    (tmp_path / "a.csv").write_text("time,1e-8,2e-8,4e-8,8e-8,1e-7\n2016-04-13,1,2,3,4,5\n")
    project = Project(tmp_path).configure('[npf.hyytiala]\nsize_distributions = { path = "a.csv" }')
    rejection = project.run().validated["size_distributions"].quarantined["a.csv"]
    assert "0% of diameter lies within 0.5 to 100000 nm; one value is 1e-08" in rejection.reason


def test_aim_export_states_its_units():
    scans = tables.read_tsi_aim(raw_file(AIM.replace(",", "\t")))
    assert (scans["time"].values[0], scans["dndlogdp"].values[0, 1]) == (np.datetime64("2016-11-22T15:20:48"), 2)
    per_bin = tables.read_tsi_aim(raw_file(AIM.replace("dw/dlogDp", "Concentration (DW)")))
    assert per_bin["dndlogdp"].values[0, 1] == 128


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (AIM.replace("Weight,Number", "Weight,Mass"), "Export it as Number"),
        (AIM.replace("11/22/16", "03/04/16"), "date_order"),
        ("Units,dw/dlogDp\nSample #,1,2\nDate,11/22/16,11/22/16\nStart Time,15:20:48,15:23:20\n", "orientation 'Row'"),
    ],
)
def test_unusable_aim_export_is_named(text, message):
    with pytest.raises(BadFileError, match=message):
        tables.read_tsi_aim(raw_file(text))


@pytest.mark.parametrize(("name", "count"), [("boston_wintertime.txt.gz", 4240), ("test_data_number.txt.gz", 378)])
def test_real_aim_export_adds_up_to_its_own_total(real_data, name, count):
    path = real_data / "npf/formats/tsi_aim" / name
    scans = tables.read_tsi_aim(raw_file(path))
    stated = float(gzip.decompress(path.read_bytes()).splitlines()[16].split(b",")[-2])
    assert (scans.sizes["time"], scans["diameter"].values[0]) == (count, 21.7)
    assert scans["dndlogdp"].values[0].sum() / 64 == pytest.approx(stated, rel=1e-3)


@pytest.mark.parametrize(
    ("name", "count"),
    [
        ("npf/formats/arm/houmergedsmpsapsmlM1.c1.20220801.000000.nc", 24),
        ("npf/formats/arm/sfc_SMPS_HISCALE_IOP1.nc", 985),
        ("ccn/sgp_smps_202002/sgpaossmpsE13.a1.20200215.000000.nc", 288),
    ],
)
def test_real_arm_file(real_data, name, count):
    scans = archives.read_arm_smps(raw_file(real_data / name))
    assert dict(scans.sizes) == {"time": count, "diameter": 192}
    assert 500 < np.median(total_number(scans)) < 20_000
    assert "ARM" in scans.attrs["credit"]


def test_ebas_means_are_read_with_their_flags():
    columns = [f"particle_number_size_distribution, 1/cm3, D={size} nm" for size in (10.0, 20.0, 40.0, 80.0, 160.0)]
    columns = ["end_time, days", *columns, f"{columns[0]}, Statistics=percentile:84.13", "numflag, no unit"]
    notes = ["Statistics: arithmetic mean", "Volume std. temperature: 273.15K", "Volume std. pressure: 1013.25hPa"]
    header = [*"ABCD", "1 1", "2016 01 01 2017 01 01", "0", "days", "8", "1 " * 8, "999.9 " * 7 + "9.999999", *columns]
    header += ["0", "4", *notes, "names"]
    flags = ("0.000", "0.456000", "0.100456", "0.100999")
    rows = [f"{hour / 24:.6f} {(hour + 1) / 24:.6f} 1 2 3 4 999.9 7 {flag}" for hour, flag in enumerate(flags)]
    text = "\n".join([f"{len(header) + 1} 1001", *header, *rows])

    scans = archives.read_ebas_sizes(raw_file(text, settings=FINLAND))

    assert scans["time"].values[1] == np.datetime64("2016-01-01T01:30")
    assert scans["dndlogdp"].count("diameter").values.tolist() == [4, 0, 4, 0]
    assert scans.attrs["conditions"] == "273.15K and 1013.25hPa"
    with pytest.raises(BadFileError, match="truncated"):
        archives.read_ebas_sizes(raw_file(text[:-12]))


def test_labels_in_usual_spellings():
    words = ["Event", "non-event", "Undefined", "bad data", "Ia", "class II", "0", ""]
    text = "Date,Label\n" + "".join(f"2016-04-{day + 10},{word}\n" for day, word in enumerate(words))
    found = labels.read_plain(raw_file(text, settings=FINLAND))
    np.testing.assert_array_equal(found["label"], [2, 0, 1, 3, 2, 2, 0, np.nan])
    assert found["time"].values[0] == np.datetime64("2016-04-10T10:00")
    with pytest.raises(BadFileError, match="Line 2: 'maybe' is not a class"):
        labels.read_plain(raw_file("date,label\n2016-04-10,maybe\n"))


def test_real_helsinki_labels(real_data):
    found = labels.read_helsinki(raw_file(real_data / "npf/hyytiala/DMPS_Event_Classification.txt"))["label"]
    assert found["time"].values[0] == np.datetime64("1996-01-31T12:00")
    assert [int((found == kind).sum()) for kind in DayClass] == [2483, 2895, 1674, 303]


def smartsmear(asked):
    """Answer as the service does: local time, columns in another order, and an empty body for no rows."""

    def answer(request):
        asked.append(request.query["from"][0])
        names = sorted(request.query["tablevariable"])
        assert (request.path, len(names)) == ("/search/timeseries/csv", 61)
        if not names[0].startswith("HYY_DMPS."):
            return Reply('{"parameterViolations": []}', 400)
        times = pd.date_range("2024-04-30", "2024-05-01 23:50", freq="10min")
        times = times[(times >= request.query["from"][0]) & (times < request.query["to"][0])]
        values = ",".join("NaN" if name.endswith("d100e1") else str(VARIABLES.index(name[9:])) for name in names)
        rows = [f"{t.year},{t.month},{t.day},{t.hour},{t.minute},0,{values}" for t in times]
        return Reply("\n".join([",".join(["Year,Month,Day,Hour,Minute,Second", *names]), *rows]) if rows else "")

    return answer


def test_smartsmear_months_are_fetched_until_they_settle(tmp_path):
    asked = []
    with serving(smartsmear(asked)) as url:
        source = f'{{ service = "smartsmear", start = 2024-04-20, url = "{url}" }}'
        project = Project(tmp_path, datetime(2024, 6, 5, tzinfo=UTC))
        assert not project.configure(f"[npf.hyytiala]\nsize_distributions = {source}").run().quarantined
        assert project.run().lines() == []
        wrong = project.configure(project.config.read_text().replace("start", 'table = "NONE", start')).try_run()
    assert [start[:10] for start in asked[:5]] == ["2024-04-20", "2024-05-01", "2024-06-01", "2024-05-01", "2024-06-01"]
    assert "answered 400" in str(wrong.errors[0])
    calendar = project.record()
    assert calendar["time_bounds"].values[0, 0] == np.datetime64("2024-04-29T22:00")
    assert calendar["daytime_coverage"].values.tolist() == [1, 1]
    np.testing.assert_allclose(calendar["smallest_diameter"], 1.12)
    assert "CC BY 4.0" in calendar.attrs["acknowledgment"]


@pytest.mark.parametrize(("header", "message"), [("{}0 (1/L)", "is in 1/L"), ("{} µm", "smallest size is 1000 nm")])
def test_bins_of_another_kind_are_refused(header, message):
    with pytest.raises(BadFileError, match=message):
        tables.read_plain(raw_file(f"time,{','.join(map(header.format, range(1, 6)))}\n2016-04-13,1,2,3,4,5\n"))
