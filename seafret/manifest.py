"""A series' manifest: the one object whose switch publishes a new record."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel

from seafret.geography import Box
from seafret.settings import Publisher
from seafret.store.documents import Document

Status = Literal["provisional", "final"]


class Asset(BaseModel):
    size: int
    sha256: str


class Version(BaseModel):
    number: int
    status: Status
    model: str
    published: datetime
    reason: str
    values: str
    """A fingerprint of the values, which tells whether a new result is a new version."""
    data_file: str
    files: dict[str, Asset]
    start: datetime
    end: datetime


class PeriodRecord(BaseModel):
    fingerprint: str
    """What the current version was last found to follow from."""
    versions: list[Version]

    @property
    def current(self) -> Version:
        return self.versions[-1]


class About(BaseModel):
    """What the catalogue says of the series."""

    title: str = ""
    summary: str = ""
    keywords: tuple[str, ...] = ()
    position: tuple[float, float] | None = None
    """Longitude and latitude, where the series has a fixed place."""
    region: Box | None = None
    utc_offset: float = 0
    simulated: bool = False
    publisher: Publisher = Publisher()


class Manifest(Document):
    series: str = ""
    about: About = About()
    model: str | None = None
    periods: dict[str, PeriodRecord] = {}
