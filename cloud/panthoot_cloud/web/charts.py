"""The geometry of the maps and the curve, in SVG's units. Templates draw them."""

import math
from collections import defaultdict
from collections.abc import Sequence
from datetime import date
from typing import NamedTuple, Self

import numpy as np

from panthoot_cloud.population.captures import Reals, Survey
from panthoot_cloud.population.estimate import Surface
from panthoot_cloud.survey.cameras.positions import Position, relative_metres
from panthoot_cloud.survey.figures import Place

MAP_SIZE = 480, 360
MAP_MARGIN = 56
CURVE_SIZE = 420, 150
LETTER_SIZE = 7, 18
RANGE_MARGIN = 24
LEAST_CELL = 4
SHADES = 6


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


class RangeMap(NamedTuple):
    shades: list[tuple[float, str]]
    """From light to dark: the most centres a km² that each stands for, and its path."""
    cameras: Map


def plain_map(places: Sequence[Place]) -> Map | None:
    """North is up. Places at one position share a marker, whose area shows their detections."""
    together = defaultdict(list)
    for place in places:
        if place.longitude is not None and place.latitude is not None:
            together[Position(place.longitude, place.latitude)].append(place)
    if not together:
        return None
    points = relative_metres(list(together))
    frame = _Frame.around(np.array(points), MAP_MARGIN)
    counts = [sum(place.detections for place in each) for each in together.values()]
    markers = [
        Marker(
            *frame.place(x, y),
            round(4 + min(14, 90 / math.sqrt(len(points))) * math.sqrt(count / max(*counts, 1)), 1),
            [place.name for place in each],
            count,
        )
        for (x, y), each, count in zip(points, together.values(), counts, strict=True)
    ]
    markers = [each._replace(has_room=not any(_is_in_the_way(other, each) for other in markers)) for each in markers]
    return Map(markers, *frame.bar)


def range_map(surface: Surface, survey: Survey) -> RangeMap:
    """Where the centres of home ranges probably lie. North is up, and nothing says where on Earth it is."""
    mask = surface.mask
    frame = _Frame.around(mask.points, RANGE_MARGIN)
    cells = np.rint((mask.points - (corner := mask.points.min(axis=0))) / mask.spacing).astype(int)
    across = math.ceil(LEAST_CELL / (mask.spacing * frame.scale))
    blocks, block = np.unique(cells // across, axis=0, return_inverse=True)
    density = np.bincount(block, surface.seen + surface.unseen) / np.bincount(block)
    shade = np.minimum(SHADES * np.sqrt(density / density.max()), SHADES - 1).astype(int)
    side, middles = across * mask.spacing * frame.scale, corner + (blocks * across + (across - 1) / 2) * mask.spacing
    square = f"m{-side / 2:.2f} {-side / 2:.2f}h{side + 0.1:.2f}v{side + 0.1:.2f}h{-side - 0.1:.2f}z"
    paths = [
        "".join("M{} {}".format(*frame.place(*at)) + square for at in middles[shade == each]) for each in range(SHADES)
    ]
    limits = (density.max() * (np.arange(1, SHADES + 1) / SHADES) ** 2).tolist()
    captures = survey.counts.sum(axis=0).astype(int).tolist()
    markers = [
        Marker(*frame.place(*at), 2.5, [name], count)
        for name, at, count, days in zip(survey.places, survey.positions, captures, survey.effort, strict=True)
        if days
    ]
    return RangeMap(list(zip(limits, paths, strict=True)), Map(markers, *frame.bar))


class _Frame(NamedTuple):
    """From metres to the picture."""

    middle: list[float]
    scale: float

    @classmethod
    def around(cls, points: Reals, margin: float) -> Self:
        scale = (np.array(MAP_SIZE) - 2 * margin) / np.maximum(np.ptp(points, axis=0), 500)
        return cls(((points.min(axis=0) + points.max(axis=0)) / 2).tolist(), float(scale.min()))

    def place(self, east: float, north: float) -> tuple[float, float]:
        x, y = (east - self.middle[0]) * self.scale, (north - self.middle[1]) * self.scale
        return round(MAP_SIZE[0] / 2 + x, 1), round(MAP_SIZE[1] / 2 - y, 1)

    @property
    def bar(self) -> tuple[float, str]:
        lengths = (step * 10**power for power in range(8) for step in (1, 2, 5))
        metres = max(each for each in lengths if each * self.scale <= MAP_SIZE[0] / 4)
        return round(metres * self.scale, 1), f"{metres // 1000} km" if metres >= 1000 else f"{metres} m"


def _is_in_the_way(other: Marker, named: Marker) -> bool:
    half_widths = LETTER_SIZE[0] / 2 * sum(min(len(each.names[0]), 18) for each in (other, named))
    below = other.y - named.y
    return (
        other is not named
        and abs(other.x - named.x) < half_widths
        and 0 <= below < named.radius + LETTER_SIZE[1] + other.radius
    )


def rising_steps(days: Sequence[date], first: date, last: date) -> str:
    """A path from the first day to the last, which rises by one step on each of these days. They are in order."""
    width, height = CURVE_SIZE
    span = (last - first).days + 1
    steps = (
        f"H{width * (day - first).days / span:.1f}V{height * (1 - number / len(days)):.1f}"
        for number, day in enumerate(days, 1)
    )
    return f"M0 {height}{''.join(steps)}H{width}"
