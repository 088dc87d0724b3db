"""The toolbox cannot be pointed at loopback safely, so a stand-in takes its calls, bound to the real signature."""

import base64
import inspect
from pathlib import Path
from types import SimpleNamespace

import copernicusmarine
import numpy as np
import pytest
import xarray as xr

from seafret.geography import Box
from seafret.settings import SeriesSettings
from seafret.sources import marine
from tests.toy import write_values


class Toolbox:
    def __init__(self):
        self.calls, self.value, self.error = [], 1e5, None

    def subset(self, **arguments):
        inspect.signature(copernicusmarine.subset).bind(**arguments)
        self.calls.append(arguments)
        if self.error:
            raise self.error
        path = Path(arguments["output_directory"], arguments["output_filename"])
        coordinates = {"time": [np.datetime64("2024-03-10T12", "ns")], "latitude": [70.0], "longitude": [150.0]}
        xr.DataArray(self.value, coords=list(coordinates.items()), name="sp").to_netcdf(path)
        return SimpleNamespace(file_path=path)


@pytest.fixture
def toolbox(project, monkeypatch):
    stand_in = Toolbox()
    monkeypatch.setattr(marine, "toolbox", lambda: stand_in)
    monkeypatch.setattr(SeriesSettings, "region", Box(140, 68, 240, 90))
    monkeypatch.setenv("COPERNICUSMARINE_SERVICE_USERNAME", "user")
    monkeypatch.setenv("COPERNICUSMARINE_SERVICE_PASSWORD", "canary")
    write_values(project.folder / "signal/a.csv", "2024-03-10", "2024-03-10", 5)
    project.extend('weather = { service = "copernicus-marine", dataset = "some", variables = ["sp"], format = "grid" }')
    return stand_in


def test_region_and_year_are_asked_for_once(project, toolbox):
    project.run()
    project.run()
    (call,) = toolbox.calls
    assert (call["minimum_longitude"], call["maximum_longitude"], call["start_datetime"].year) == (140, 240, 2024)
    assert call["raise_if_updating"]
    assert project.record()["pressure"].item() == 1e5
    assert "Copernicus Marine Service" in project.record().attrs["acknowledgment"]


def test_empty_fields_are_quarantined(project, toolbox):
    toolbox.value = np.nan
    assert "Every value of sp is missing" in project.run().validated["weather"].quarantined["some/2024.nc"].reason


def test_toolbox_is_never_called_without_credentials(project, toolbox, monkeypatch):
    monkeypatch.delenv("COPERNICUSMARINE_SERVICE_PASSWORD")
    assert "no Copernicus Marine credentials" in str(project.try_run().errors[0])
    assert toolbox.calls == []

    saved = project.folder / ".copernicusmarine/.copernicusmarine-credentials"
    saved.parent.mkdir()
    saved.write_bytes(base64.b64encode(b"[credentials]\nusername=user\npassword=saved\n"))
    monkeypatch.setenv("COPERNICUSMARINE_CREDENTIALS_DIRECTORY", str(project.folder))
    project.run()
    assert toolbox.calls[0]["password"] == "saved"


def test_error_is_explained_without_the_password(project, toolbox):
    assert all(hasattr(copernicusmarine, name) for name in marine.REMEDIES)
    toolbox.error = copernicusmarine.DatasetUpdating("busy for canary")
    message = str(project.try_run().errors[0])
    assert "being updated" in message
    assert "canary" not in message
