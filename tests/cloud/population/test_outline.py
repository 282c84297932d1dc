import json

import pytest
from pyproj import Geod

from panthoot_cloud.errors import RefusedError
from panthoot_cloud.population.outline import outline_area

RESERVE = [[-7.4, 5.8], [-7.2, 5.75], [-7.3, 5.85], [-7.15, 6.0], [-7.38, 5.95], [-7.4, 5.8]]


def square(west, side=0.1):
    return [[west, 0], [west + side, 0], [west + side, side], [west, side], [west, 0]]


def polygon(*rings):
    return {"type": "Polygon", "coordinates": rings}


def area(geometry):
    return outline_area("reserve.geojson", json.dumps(geometry).encode())


@pytest.mark.parametrize("ring", [RESERVE, RESERVE[::-1], RESERVE[:-1], [[*corner, 120] for corner in RESERVE]])
def test_the_area_is_that_on_the_ellipsoid(ring):
    metres, _ = Geod(ellps="WGS84").polygon_area_perimeter(*zip(*RESERVE, strict=True))
    assert area(polygon(ring)) == pytest.approx(abs(metres) / 1e6, rel=1e-3)


def test_holes_are_left_out_and_overlaps_count_once():
    one = area(polygon(square(0)))
    parts = [polygon(square(0)), polygon(square(0.05)[::-1]), {"type": "Point", "coordinates": [0, 0]}, None]
    features = [{"type": "Feature", "geometry": each} for each in parts]
    assert area({"type": "FeatureCollection", "features": features}) == pytest.approx(1.5 * one)
    assert area({"type": "MultiPolygon", "coordinates": [[square(0)], [square(3)]]}) == pytest.approx(2 * one)
    assert area(polygon(square(0), square(0.02, 0.05))) == pytest.approx(0.75 * one)


@pytest.mark.parametrize(
    ("geometry", "message"),
    [
        ({"type": "LineString", "coordinates": RESERVE}, "no polygon"),
        (polygon([[0, 0], [1, 0], [0, 0]]), "no polygon"),
        (polygon(square(684_100, 5000)), "longitude and latitude"),
        (polygon([]), "not GeoJSON"),
        (polygon([["a", "b"]]), "not GeoJSON"),
        ([1, 2], "not GeoJSON"),
    ],
)
def test_what_is_no_outline_is_refused(geometry, message):
    with pytest.raises(RefusedError, match=message):
        area(geometry)
