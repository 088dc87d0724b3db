"""A stand-in for the Climate Data Store that speaks its job protocol."""

import json
from itertools import product

import numpy as np
import xarray as xr

from seafret.netcdf import to_netcdf
from tests.support import Reply

KEY = "canary-token"
TYPICAL = {
    "surface_pressure": ("sp", 1e5, "Pa"),
    "mean_sea_level_pressure": ("msl", 1e5, "Pa"),
    "boundary_layer_height": ("blh", 600, "m"),
    "10m_u_component_of_wind": ("u10", 5, "m s**-1"),
    "10m_v_component_of_wind": ("v10", 1, "m s**-1"),
    "u_component_of_wind": ("u", 9, "m s**-1"),
    "v_component_of_wind": ("v", 2, "m s**-1"),
}


def json_reply(document, status=200, headers=None):
    return Reply(json.dumps(document), status, {"Content-Type": "application/json"} | (headers or {}))


class Cds:
    """Every job has the status that the test sets. Final values are 0.1 % above ERA5T's."""

    def __init__(self):
        self.url = None
        self.status = "successful"
        self.final_until = np.datetime64("2100")
        self.jobs = []
        self.interruptions = []
        """Replies to give in place of the next ones under /retrieve."""

    def __call__(self, request):
        path = request.path.removeprefix("/api").strip("/").split("/")
        if path[0] == "catalogue":
            return json_reply({"messages": []})
        if path[0] == "download":
            assert "PRIVATE-TOKEN" not in request.headers
            return Reply(self.result(int(path[1])))
        if request.headers.get("PRIVATE-TOKEN") != KEY:
            return json_reply({"title": "Authentication failed"}, 401)
        if path[0] == "profiles":
            return json_reply({"id": 1})
        if self.interruptions and (reply := self.interruptions.pop(0)):
            return reply
        if path[2] == "processes" and request.method == "GET":
            return json_reply({"id": path[3]})
        if path[2] == "processes":
            self.jobs.append(json.loads(request.body)["inputs"] | {"dataset": path[3]})
            job = f"{self.url}/api/retrieve/v1/jobs/{len(self.jobs) - 1}"
            return json_reply({"links": [{"rel": "monitor", "href": job}]})
        if path[-1] != "results":
            return json_reply({"status": self.status})
        if self.status != "successful":
            return json_reply({"title": "The job has failed", "traceback": "Too many queued requests"}, 400)
        asset = {"href": f"{self.url}/download/{path[3]}", "file:size": len(self.result(int(path[3])))}
        return json_reply({"asset": {"value": asset}})

    def result(self, job):
        request = self.jobs[job]
        if "result" not in request:
            request["result"] = to_netcdf(self.fields(request))
        return request["result"]

    def fields(self, request):
        dates = product(request["year"], request["month"], request.get("day", ["01"]), request["time"])
        times = np.array(["{}-{}-{}T{}".format(*parts) for parts in dates], dtype="datetime64[ns]")
        (north, west, south, east), step = request["area"], request["grid"][0]
        axes = {"valid_time": ("valid_time", times)}
        if "pressure_level" in request:
            axes["pressure_level"] = ("pressure_level", np.array(request["pressure_level"], float), {"units": "hPa"})
        axes["latitude"] = ("latitude", np.arange(north, south - 0.01, -step))
        axes["longitude"] = ("longitude", np.arange(west, east + 0.01, step))
        final = xr.DataArray(times < self.final_until, dims="valid_time")
        ones = np.ones([len(axis[1]) for axis in axes.values()])
        factor = (xr.DataArray(ones, list(axes.values())) + 0.001 * final).astype(np.float32)
        variables = {
            short: (factor * value).assign_attrs(units=units)
            for short, value, units in map(TYPICAL.get, request["variable"])
        }
        return xr.Dataset(variables).assign_coords(expver=("valid_time", np.where(final, "0001", "0005")))
