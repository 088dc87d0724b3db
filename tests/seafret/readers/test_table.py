import gzip

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from seafret.errors import BadFileError
from seafret.readers import file as files
from seafret.readers.table import read_table
from seafret.settings import SeriesSettings
from tests.support import raw_file

CLEAN = "time,value\n2016-04-13 10:00,1.5\n2016-04-14 22:30,1234.25\n"
TIMES = np.array(["2016-04-13T08:00", "2016-04-14T20:30"], dtype="datetime64[ns]")


def read(content, **source_keys):
    table = read_table(raw_file(content, settings=SeriesSettings(utc_offset=2), **source_keys), ["time", "value"])
    return table.times(), table.numbers([table.index("value")])[:, 0]


def stamps(first, second):
    return f'time,value\n"{first}",1.5\n"{second}",1234.25\n'


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        gzip.compress(CLEAN.encode(), mtime=0),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.rstrip(),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "   "),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", ",,\n"),
        CLEAN.replace("\n", "\n\n,\n"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", ";").replace(".", ",").replace("1234", "1.234"),
        CLEAN.replace("1234.25", '"1,234.25"'),
        CLEAN.replace("time,value", '" TIME ","Value (m)"'),
        CLEAN.replace("time,value", "Timestamp,value"),
        "# " + CLEAN,
        'Values over time, for the "site\ntime,local\n\n' + CLEAN + "# end\n",
        CLEAN.replace("2016-04-14", "time,value\n2016-04-14"),
        "date;time;value\n13.04.2016;10:00;1,5\n14.04.2016;22:30;1234,25\n",
        "date time value\n2016-04-13 10:00 1.5\n2016-04-14 22:30 1234.25\n",
        "Time (UTC),value\n2016-04-13 08:00,1.5\n2016-04-14 20:30,1234.25\n",
        "Date (UTC),Time,value\n2016-04-13,08:00,1.5\n2016-04-14,20:30,1234.25\n",
        "Time UTC+5.5,value\n2016-04-13 13:30,1.5\n2016-04-15 02:00,1234.25\n",
        stamps("2016-04-13T08:00:00Z", "2016-04-14T20:30:00Z"),
        stamps("2016-04-13 11:00+03:00", "2016-04-14 22:30"),
        stamps("13/04/2016 10:00", "14/04/2016 22:30:00"),
        stamps("4/13/2016 10:00 AM", "4/14/2016 10:30 PM"),
        stamps("13-Apr-16 10:00", "April 14, 2016 22:30"),
        stamps("2016/04/13 10.00", "2016.4.14 22.30"),
        stamps("201604131000", "20160414T2030Z"),
    ],
)
def test_table_as_people_save_it(content):
    times, values = read(content)
    np.testing.assert_array_equal(times, TIMES)
    np.testing.assert_array_equal(values, [1.5, 1234.25])


def test_own_headers_can_be_mapped():
    times, _ = read(CLEAN.replace("time,value", "Zeit,Wert [m]"), columns={"time": "zeit", "value": "Wert"})
    np.testing.assert_array_equal(times, TIMES)


def test_missing_marks_are_nan_and_other_text_is_left_for_the_gate():
    _, values = read(CLEAN + "".join(f"2016-04-15,{mark}\n" for mark in ("", "NA", "n/a", "-", "#N/A", "oops")))
    np.testing.assert_array_equal(values[2:], [np.nan] * 5 + [np.inf])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (stamps("01/02/2016", "02/02/2016"), r'2016-02-01 \(date_order = "dmy"\) or 2016-01-02'),
        ("time;value\n2016-04-13;1,234\n", "decimal ="),
        (CLEAN + "2016-04-15 1", "Line 4 ends after 1 of 2 columns"),
        (CLEAN + "2016-04-15,1,5\n", "Line 4 has 3 cells"),
        (CLEAN + "2016-13-45,1\n", "Line 4: '2016-13-45' is not a date"),
        (CLEAN + "42473.5,1\n", "Line 4: '42473.5' is not a date"),
        (CLEAN.replace("value", "other"), "No header with 'time' and 'value'"),
        (CLEAN.encode("utf-16"), "saved as UTF-8"),
        (CLEAN.replace("time", "time (EST)"), "how far it is from UTC"),
        ("time,value\n", "no rows"),
        ("time,value\n2016-04-13,high\n", "'high' on line 2"),
        (" \n", "empty"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], "truncated"),
    ],
)
def test_fault_is_named(content, message):
    with pytest.raises(BadFileError, match=message):
        read(content)


def test_settings_resolve_what_is_ambiguous():
    times, values = read("time;value\n01/02/2016 02:00;1,234\n", date_order="mdy", decimal=",")
    assert (times[0], values[0]) == (np.datetime64("2016-01-02"), 1.234)


def test_unpacking_stops_at_the_limit(monkeypatch):
    monkeypatch.setattr(files, "MAX_UNPACKED_BYTES", 2**20)
    with pytest.raises(BadFileError, match="unpacks to over 1 MiB"):
        raw_file(gzip.compress(bytes(2**21)))


@given(
    st.lists(st.floats(-1e9, 1e9), min_size=1, max_size=8),
    st.sampled_from([(",", "."), (";", ","), ("\t", ","), ("|", "."), (" ", ".")]),
)
def test_numbers_survive_any_dialect(values, dialect):
    separator, mark = dialect
    rows = [f"2016-04-13{separator}{f'{value!r}'.replace('.', mark)}" for value in [0.5, *values]]
    assert read("\n".join([f"time{separator}value", *rows]))[1][1:].tolist() == values


@given(st.text('0123456789-/.:,; "\nTZ+e', max_size=40), st.integers(0, len(CLEAN)))
def test_any_damage_gives_data_or_a_clear_error(noise, position):
    try:
        times, values = read(CLEAN[:position] + noise + CLEAN[position:])
    except BadFileError as error:
        message = str(error)
    else:
        message = "." if times.shape == values.shape else ""
    assert message.endswith(".")
