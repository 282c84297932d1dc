"""The area inside a GeoJSON outline, such as a reserve's."""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np
from pyproj import Proj

from panthoot_cloud.errors import RefusedError
from panthoot_cloud.population.captures import Reals
from panthoot_core.tables import decoded

MAX_BYTES = 50_000_000
MAX_CROSSINGS = 20_000_000

STRIPS = 4000
"""From south to north. Each is measured along its middle."""

_EQUAL_AREA = Proj(proj="cea", ellps="WGS84")


def outline_area(name: str, content: bytes) -> float:
    """In km². Holes are left out, and ground that several polygons share counts once."""
    if len(content) > MAX_BYTES:
        raise RefusedError(f"{name} is over {MAX_BYTES // 10**6} MB. Simplify the outline.")
    try:
        polygons = [[_ring(name, ring) for ring in rings] for rings in _polygons(json.loads(decoded(name, content)))]
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        raise RefusedError(f"{name} is not GeoJSON ({error}). Export the outline as GeoJSON again.") from error
    edges = [
        np.column_stack([ring, np.roll(ring, -1, axis=0), np.full(len(ring), _turn(ring) * (-1 if is_hole else 1))])
        for rings in polygons
        for is_hole, ring in enumerate(rings)
    ]
    if not edges or not (area := _covered(name, np.concatenate(edges))):
        raise RefusedError(f"{name} has no polygon. Draw the outline as an area, not as lines or points.")
    return area / 1e6


def _polygons(node: Any) -> Iterator[Any]:  # noqa: ANN401
    match node and node["type"]:
        case "Polygon":
            yield node["coordinates"]
        case "MultiPolygon":
            yield from node["coordinates"]
        case "Feature":
            yield from _polygons(node["geometry"])
        case "FeatureCollection" | "GeometryCollection":
            for part in node.get("features") or node.get("geometries") or ():
                yield from _polygons(part)


def _ring(name: str, corners: list[list[float]]) -> Reals:
    longitude, latitude = np.array([corner[:2] for corner in corners], np.float64).T
    if not (np.abs(longitude).max() <= 180 and np.abs(latitude).max() <= 90):
        raise RefusedError(f"{name} is not in longitude and latitude. Export it in WGS 84 (EPSG:4326).")
    return np.column_stack(_EQUAL_AREA(longitude, latitude))


def _turn(ring: Reals) -> float:
    """1 if it runs anticlockwise, and -1 if clockwise. Files have both."""
    x, y = (ring - ring[0]).T
    return float(np.sign(x @ np.roll(y, -1) - y @ np.roll(x, -1)))


def _covered(name: str, edges: Reals) -> float:
    """Walks each strip from west to east, and counts how many polygons it is inside."""
    x0, y0, x1, y1, turn = edges.T
    corners = np.unique(y0)
    borders = np.union1d(np.linspace(corners[0], corners[-1], STRIPS), corners[:: len(corners) // STRIPS + 1])
    middles = (borders[:-1] + borders[1:]) / 2
    first, last = np.searchsorted(middles, np.sort([y0, y1], axis=0))
    if (crossed := last - first).sum() > MAX_CROSSINGS:
        raise RefusedError(f"{name} is too intricate to measure. Simplify the outline.")
    edge = np.repeat(np.arange(len(edges)), crossed)
    strip = np.arange(len(edge)) - (np.cumsum(crossed) - last)[edge]
    x = x0[edge] + (middles[strip] - y0[edge]) / (y1 - y0)[edge] * (x1 - x0)[edge]
    order = np.lexsort((x, strip))
    inside = np.cumsum((turn * np.sign(y0 - y1))[edge][order])[:-1] > 0
    return float((np.diff(x[order]) * np.diff(borders)[strip[order][:-1]])[inside].sum())
