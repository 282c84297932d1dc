"""Positions on the ground. Exact ones lead poachers to apes, so they leave this module rounded or relative."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple, Self

from pyproj import Geod, Proj

from panthoot_cloud.store.tables import Deployment

ROUNDED_DEGREES = 0.1
"""About 11 km."""

ROUNDED_METRES = 7900
"""How far a rounded position may be from the true one: half the diagonal of its cell, at the equator."""

_EARTH = Geod(ellps="WGS84")
_grid = cache(Proj)


class Position(NamedTuple):
    longitude: float
    latitude: float

    def rounded(self) -> Self:
        return type(self)(*(round(round(degrees / ROUNDED_DEGREES) * ROUNDED_DEGREES, 6) + 0.0 for degrees in self))


def position_of(deployment: Deployment, *, exact: bool = True) -> Position | None:
    if deployment.longitude is None or deployment.latitude is None:
        return None
    position = Position(deployment.longitude, deployment.latitude)
    return position if exact else position.rounded()


def metres_between(one: Position, other: Position) -> float:
    return float(_EARTH.inv(*one, *other)[2])


def relative_metres(positions: Sequence[Position]) -> list[tuple[float, float]]:
    """East and north of the south-west corner of their bounding box, which says nothing of where that is."""
    # Centred on a rounded position, so that not even the grid's slight turn against north gives anything away.
    centre = positions[0].rounded()
    project = Proj(proj="aeqd", lon_0=centre.longitude, lat_0=centre.latitude, ellps="WGS84")
    points = [project(*position) for position in positions]
    west, south = (min(axis) for axis in zip(*points, strict=True))
    return [(x - west, y - south) for x, y in points]


def from_utm(easting: float, northing: float, zone: int, *, north: bool) -> Position:
    longitude, latitude = _grid(_utm_code(zone, north))(easting, northing, inverse=True)
    return Position(round(longitude, 7), round(latitude, 7))


def utm_metres(positions: Sequence[Position]) -> tuple[str, list[tuple[float, float]]]:
    """In the zone of the first, with that zone's name."""
    first = positions[0]
    zone = _utm_code(int((first.longitude + 180) // 6) % 60 + 1, first.latitude >= 0)
    project = Proj(zone)
    return zone, [project(*position) for position in positions]


def _utm_code(zone: int, north: bool) -> str:
    return f"EPSG:{(32600 if north else 32700) + zone}"
