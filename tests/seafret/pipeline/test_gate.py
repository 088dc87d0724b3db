"""Bad data stops at the gate, and the good files beside it go through."""

import gzip
import json

import pytest

from tests.toy import write_values

BAD_FILES = {
    "readable": gzip.compress(b"time,value\n2024-02-01 12:00,5\n")[:-9],
    "value_present": b"time,value\n2024-02-01 12:00,NaN\n",
    "value_in_range": b"time,value\n2024-02-01 12:00,5000\n2024-02-02 12:00,6000\n2024-02-03 12:00,5\n",
    "value_upper_decile": b"time,value\n2024-02-01 12:00,0.005\n",
    "days_ahead": b"time,value\n2042-02-01 12:00,5\n",
    "first_year": b"time,value\n1724-02-01 12:00,5\n",
}


def test_bad_files_are_quarantined_and_the_good_one_is_published(project_on_each_store):
    project = project_on_each_store
    write_values(project.folder / "signal/good.csv", "2024-01-01", "2024-01-03", 5)
    for check, content in BAD_FILES.items():
        (project.folder / f"signal/{check}.csv").write_bytes(content)

    rejections = project.run().validated["signal"].quarantined

    assert {name: found.failures[0].check for name, found in rejections.items()} == {f"{c}.csv": c for c in BAD_FILES}
    assert list(project.manifest().periods) == ["2024-01"]
    assert project.record()["estimate"].values.tolist() == [5, 5, 5]
    out_of_range = rejections["value_in_range.csv"]
    assert "Only 33% of value lies within 0 to 1000 m; one value is 5000" in out_of_range.reason
    assert out_of_range.period == "2024-02-01T12:00 to 2024-02-03T12:00 UTC"
    report = json.loads(project.context().store.get(out_of_range.report))
    assert report["result"]["success"] is False
    assert not project.run().quarantined


def test_verdicts_hold_in_a_batch_of_hundreds(project):
    for number in range(230):
        write_values(project.folder / f"signal/{number:03}.csv", "2024-01-01", "2024-01-01", 5 if number == 100 else -1)
    assert len(project.run().validated["signal"].quarantined) == 229
    assert project.record()["estimate"].item() == 5


def test_bad_value_is_masked_and_counted(project):
    write_values(project.folder / "signal/a.csv", "2024-01-01", "2024-01-03", lambda day: [5, -999, 5][day % 3])
    assert project.run().validated["signal"].masked == 1
    assert project.record()["estimate"].values.tolist() == [5, 5]


def test_last_good_revision_stays_in_force_until_the_file_is_mended(project):
    path = project.folder / "signal/a.csv"
    write_values(path, "2024-01-01", "2024-01-01", 5)
    project.run()
    path.write_text("time,val")
    broken = project.run()
    assert (broken.quarantined, broken.published) == (True, {})
    assert project.record()["estimate"].item() == 5

    write_values(path, "2024-01-01", "2024-01-01", 6)
    project.run()
    assert project.record()["estimate"].item() == 6
    assert project.context().clean_index("signal").quarantined() == {}


def test_mended_setting_releases_the_file(project):
    (project.folder / "a.csv").write_text("time,value\n01/02/2024,5\n")
    assert project.configure('[toy.site]\nsignal = { path = "a.csv" }').run().quarantined
    project.configure('[toy.site]\nsignal = { path = "a.csv", date_order = "dmy" }').run()
    assert list(project.manifest().periods) == ["2024-02"]


@pytest.mark.parametrize("published_before", [False, True])
def test_output_that_fails_its_suite_is_not_published(project, published_before):
    if published_before:
        write_values(project.folder / "signal/b.csv", "2024-03-10", "2024-03-10", 7)
        project.run()
    write_values(project.folder / "signal/a.csv", "2024-01-10", "2024-01-10", 5)
    write_values(project.folder / "signal/b.csv", "2024-03-10", "2024-03-10", 900)

    outcome = project.try_run()

    assert list(outcome.published) == ["2024-01"]
    assert "2024-03: estimate must lie within -500 to 500, but 900 was found" in str(outcome.errors[0])
    assert project.record()["estimate"].values.tolist() == ([5, 7] if published_before else [5])
    assert project.try_run().errors


def test_sound_file_with_nothing_for_the_series_is_a_fault_only_if_all_are(project):
    write_values(project.folder / "signal/elsewhere.csv", "2024-01-10", "2024-01-10", 9)
    assert "elsewhere.csv: It is from another site" in str(project.try_run().errors[0])
    write_values(project.folder / "signal/a.csv", "2024-01-10", "2024-01-10", 5)
    assert not project.run().quarantined
    assert project.record()["estimate"].item() == 5
