"""Regions on the globe."""

from typing import NamedTuple

EARTH_RADIUS = 6_371_000.0


class Box(NamedTuple):
    """In degrees. `east` exceeds `west`, so a box over the date line reaches beyond ±180."""

    west: float
    south: float
    east: float
    north: float

    @classmethod
    def around(cls, latitude: float, longitude: float, north_south: float, east_west: float) -> "Box":
        """Reach so many degrees to each side, stopping at the poles."""
        south, north = max(latitude - north_south, -90), min(latitude + north_south, 90)
        return cls(longitude - east_west, south, longitude + east_west, north)

    def split_at_date_line(self) -> list["Box"]:
        """Return one or two boxes within ±180."""
        west = (self.west + 180) % 360 - 180
        east = west + self.east - self.west
        parts = [(west, east)] if east <= 180 else [(west, 180), (-180, east - 360)]
        return [Box(left, self.south, right, self.north) for left, right in parts]
