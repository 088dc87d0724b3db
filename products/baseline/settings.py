"""The keys of a baseline series and of its inputs, and the grid that follows from its position."""

from typing import Literal

from pydantic import Field

from seafret.geography import Box
from seafret.settings import SeriesSettings, Table
from seafret.sources.era5 import Era5, Era5Fields
from seafret.sources.paths import PathSource

SITES = {
    "cgo": (-40.6833, 144.6894),
    "cmn": (44.1932, 10.7014),
    "gsn": (33.2924, 126.1616),
    "jfj": (46.5478, 7.9859),
    "mhd": (53.3267, -9.9046),
    "rpb": (13.1651, -59.4321),
    "smo": (-14.2474, -170.5644),
    "thd": (41.0541, -124.151),
    "zep": (78.9072, 11.8867),
}
LEVELS = (850, 500)
ERA5_DEGREES = 0.25
POLAR_LATITUDE = 65


class ScaleFactor(Table):
    """Multiplies a species' values wherever a file has them on the scale `from`."""

    species: str
    from_scale: str = Field(alias="from")
    to_scale: str = Field(alias="to")
    factor: float = Field(gt=0)


class BaselineSettings(SeriesSettings):
    latitude: float = Field(ge=-90, le=90)
    longitude: float = Field(ge=-180, le=360)
    species: tuple[str, ...] = ()
    scale_factors: tuple[ScaleFactor, ...] = ()
    classifier: Literal["mlp", "random_forest", "gradient_boosting"] = "mlp"

    @property
    def grid_centre(self) -> tuple[float, float]:
        """The nearest ERA5 cell, so that the 17 points need no interpolation there."""
        return round(self.latitude / ERA5_DEGREES) * ERA5_DEGREES, round(self.longitude / ERA5_DEGREES) * ERA5_DEGREES

    @property
    def grid_degrees(self) -> float:
        return 5.0 if abs(self.latitude) > POLAR_LATITUDE else 2.5

    @property
    def weather_box(self) -> Box:
        """Room for a day or two of travel. Near a pole that takes more meridians. Each edge is a grid line."""
        (latitude, longitude), step = self.grid_centre, self.grid_degrees
        south, north = (min(15, (90 + side * latitude) // step * step) for side in (1, -1))
        east_west = 85 if abs(self.latitude) > POLAR_LATITUDE else 25
        return Box(longitude - east_west, latitude - south, longitude + east_west, latitude + north)


class ObservationFiles(PathSource):
    """What a file does not say of itself can be said here, for all its species or for each."""

    units: str | dict[str, str] = {}
    scale: str | dict[str, str] = {}
    stamp: Literal["start", "middle", "end"] | None = None
    sampling_seconds: float | None = Field(default=None, ge=0, le=86400)


class SiteEra5(Era5):
    def fields(self, settings: BaselineSettings) -> Era5Fields:
        winds = ("u_component_of_wind", "v_component_of_wind")
        return Era5Fields(
            settings.weather_box,
            settings.grid_degrees,
            single_levels=(*(f"10m_{wind}" for wind in winds), "surface_pressure", "boundary_layer_height"),
            pressure_variables=winds,
            levels=LEVELS,
        )
