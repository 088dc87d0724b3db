import logging

import pytest

from seafret.sources import base, web
from seafret.sources.base import FetchError
from seafret.store import open_store
from tests.support import Project, Reply, serving
from tests.toy import write_values

TABLE = "time,value\n2024-01-05,7\n"


def with_path(project, path, more=""):
    return project.configure(f'[toy.site]\nsignal = {{ path = "{path}"{more} }}\n')


def fetched_names(project):
    return list(project.context().arrivals("signal").files)


def test_s3_pattern_matches_as_on_disk(project, bucket):
    for key in ("in/a.csv", "in/2024/b.csv", "in/2024/c.txt", "other/d.csv"):
        open_store(bucket).put(key, TABLE.encode())
    with_path(project, f"{bucket}/in/*.csv").run()
    assert fetched_names(project) == ["a.csv"]
    with_path(project, f"{bucket}/in/**/*.csv").run()
    assert fetched_names(project) == ["a.csv", "2024/b.csv"]


def test_folder_with_brackets_in_its_name_can_be_moved(tmp_path):
    project = with_path(Project(tmp_path / "data [old]"), "signal/**/*.csv")
    write_values(project.folder / "signal/2024/a.csv", "2024-01-01", "2024-01-02", 5)
    project.run()
    moved = Project(project.folder.rename(tmp_path / "new"))
    assert moved.run().lines() == []
    assert fetched_names(moved) == ["2024/a.csv"]


def test_web_file_is_fetched_only_when_it_changes(project):
    served, asked = {"ETag": '"1"'}, []

    def answer(request):
        asked.append(request.method)
        return Reply(TABLE.replace("7", served["ETag"].strip('"')), headers=served)

    with serving(answer) as url:
        with_path(project, f"{url}/a.csv").run()
        project.run()
        served["ETag"] = '"2"'
        project.run()
    assert asked == ["HEAD", "GET", "HEAD", "HEAD", "GET"]
    assert project.record()["estimate"].item() == 2


def test_yearly_archive_may_lack_years(project):
    with serving(lambda request: Reply(TABLE) if "2023" in request.path else Reply(status=404)) as url:
        with_path(project, f"{url}/{{year}}/all.csv", ", first_year = 2022").run()
    assert fetched_names(project) == ["2023/all.csv"]


def test_download_waits_for_the_tape_and_resumes():
    content, asked = bytes(range(256)) * 1000, []

    def answer(request):
        asked.append((request.headers.get("Range"), request.headers.get("If-Range")))
        if len(asked) <= 5:
            return Reply(status=503)
        if "Range" not in request.headers:
            return Reply(content[:150_000], headers={"Content-Length": len(content), "ETag": '"1"'})
        return Reply(content[int(request.headers["Range"][6:-1]) :], status=206)

    with serving(answer) as url:
        assert web.download(url, patient=True) == content
    assert asked[6:] == [("bytes=131072-", '"1"')]


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (Reply(status=500), "answered 500"),
        (Reply(status=403), "answered 403"),
        (Reply("<!DOCTYPE html><p>Log in"), "a web page"),
        (Reply("half", headers={"Content-Length": 99}), "no whole answer"),
        (Reply("x" * 2000), "over the limit"),
    ],
)
def test_failed_download_is_named_and_keeps_the_token_out(reply, message, caplog, monkeypatch):
    monkeypatch.setattr(base, "MAX_FILE_BYTES", 1000)
    with caplog.at_level(logging.DEBUG), serving(lambda _: reply) as url, pytest.raises(FetchError, match=message) as e:
        web.download(url, [("token", "canary")])
    assert caplog.text
    assert "canary" not in caplog.text + str(e.value)
