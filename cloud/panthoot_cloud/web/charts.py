"""The geometry of the map and the curve, in SVG's units. Templates draw them."""

import math
from collections import defaultdict
from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

from panthoot_cloud.survey.cameras.positions import Position, relative_metres
from panthoot_cloud.survey.figures import Place

MAP_SIZE = 480, 360
MAP_MARGIN = 56
CURVE_SIZE = 420, 150
LETTER_SIZE = 7, 18


class Marker(NamedTuple):
    x: float
    y: float
    radius: float
    names: list[str]
    detections: int
    has_room: bool = False
    """For its name, underneath."""


class Map(NamedTuple):
    markers: list[Marker]
    bar: float
    bar_text: str


def plain_map(places: Sequence[Place]) -> Map | None:
    """North is up. Places at one position share a marker, whose area shows their detections."""
    together = defaultdict(list)
    for place in places:
        if place.longitude is not None and place.latitude is not None:
            together[Position(place.longitude, place.latitude)].append(place)
    if not together:
        return None
    points = relative_metres(list(together))
    spread = [max(axis) for axis in zip(*points, strict=True)]
    scale = min((side - 2 * MAP_MARGIN) / max(metres, 500) for side, metres in zip(MAP_SIZE, spread, strict=True))
    counts = [sum(place.detections for place in each) for each in together.values()]
    markers = [
        Marker(
            round(MAP_SIZE[0] / 2 + (x - spread[0] / 2) * scale, 1),
            round(MAP_SIZE[1] / 2 - (y - spread[1] / 2) * scale, 1),
            round(4 + min(14, 90 / math.sqrt(len(points))) * math.sqrt(count / max(*counts, 1)), 1),
            [place.name for place in each],
            count,
        )
        for (x, y), each, count in zip(points, together.values(), counts, strict=True)
    ]
    markers = [each._replace(has_room=not any(_is_in_the_way(other, each) for other in markers)) for each in markers]
    metres = max(
        each for power in range(8) for step in (1, 2, 5) if (each := step * 10**power) * scale <= MAP_SIZE[0] / 4
    )
    return Map(markers, round(metres * scale, 1), f"{metres // 1000} km" if metres >= 1000 else f"{metres} m")


def _is_in_the_way(other: Marker, named: Marker) -> bool:
    half_widths = LETTER_SIZE[0] / 2 * sum(min(len(each.names[0]), 18) for each in (other, named))
    below = other.y - named.y
    return (
        other is not named
        and abs(other.x - named.x) < half_widths
        and 0 <= below < named.radius + LETTER_SIZE[1] + other.radius
    )


def rising_steps(days: Sequence[date]) -> str:
    """A path that rises by one step on each of these days, which are in order."""
    width, height = CURVE_SIZE
    span = max((days[-1] - days[0]).days, 1)
    steps = (
        f"H{0.95 * width * (day - days[0]).days / span:.1f}V{height * (1 - number / len(days)):.1f}"
        for number, day in enumerate(days, 1)
    )
    return f"M0 {height}{''.join(steps)}H{width}"
