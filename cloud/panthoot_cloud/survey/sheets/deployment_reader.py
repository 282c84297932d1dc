"""What a row of a table of deployments means."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from datetime import time, timedelta

from panthoot_cloud import names
from panthoot_cloud.errors import RefusedError
from panthoot_cloud.store.tables import Camera, Deployment
from panthoot_cloud.survey.cameras.lookup import Cameras
from panthoot_cloud.survey.cameras.positions import Position, from_utm
from panthoot_cloud.survey.sheets.cells import degrees, is_empty, metres, side_in, utc_offset, utm_zone
from panthoot_cloud.survey.sheets.columns import DOWNTIMES, Sheet
from panthoot_cloud.survey.sheets.dates import DateOrder, Dates, Moment, order_in
from panthoot_core.tables import Cells, plain

_CAMERAS = "camera", "camera_id"
_PLACES = "place", "site", "place_id"
_POSITIONS = "latitude", "position", "easting"
_DATES = "start", "start_time", "end", "end_time", *(column for pair in DOWNTIMES for column in pair)
_STAND_INS = "camera_id", "deployment_id", "site", "place_id", "position", "easting", "northing", "utm_zone"
"""These count only where a row has nothing better."""


class DeploymentReader:
    def __init__(
        self, sheet: Sheet, cameras: Cameras, order: DateOrder | None, zone: str | None, station: str | None
    ) -> None:
        """The last three are what a person said of the whole table."""
        self._sheet, self._cameras, self._zone, self._station = sheet, cameras, zone, station
        self._dates = Dates(sheet.cells(*_DATES), order or order_in(sheet.headings.values()))
        self._used: set[str] = set()
        self.station_is_place = self._is_station_a_place()
        self._places = ("station",) if self.station_is_place else _PLACES
        places_of = defaultdict(set)
        for _, cells in sheet.rows:
            places_of[names.key(cells["camera"] or cells["camera_id"])].add(names.key(cells["station"]))
        self._names_recur = any(len(places) > 1 for places in places_of.values())

    @property
    def ignored(self) -> list[str]:
        """Once all rows are read."""
        spare = dict.fromkeys((*_STAND_INS, *(_PLACES if self.station_is_place else ())))
        return self._sheet.ignored(column for column in spare if column not in self._used)

    def read(self, cells: Cells) -> Deployment:
        if not (start := self._moment(cells, "start")):
            raise RefusedError("A deployment needs a camera and a start.")
        given = utc_offset(cells["utc_offset"])
        offset = start.utc_offset if given is None else given
        begins, end = (_local(start, offset) or start).at, _local(self._moment(cells, "end"), offset)
        if end and end.as_end <= begins:
            raise RefusedError(f"The end, {end.at}, is not after the start, {begins}.")

        downtimes = []
        for pair in DOWNTIMES:
            down, up = (_local(self._moment(cells, column), offset) for column in pair)
            if down and (until := up or end) and begins.date() <= down.at.date() and down.at < until.as_end:
                downtimes.append([down.at.isoformat(), until.as_end.isoformat()])
            elif down or up:
                raise RefusedError("A downtime needs a start within the deployment, and an end after that.")
        place = next((column for column in self._places if not is_empty(cells[column])), "")
        self._used.add(place)
        camera, position = self._camera(cells, cells[place]), self._position(cells)
        return Deployment(
            camera_id=camera.id,
            place=names.clean(cells[place] or camera.name),
            latitude=position and position.latitude,
            longitude=position and position.longitude,
            start=begins,
            end=end and end.as_end,
            utc_offset=offset,
            downtimes=downtimes,
            retired=True,
        )

    def keep_unsaid(self, old: Deployment, new: Deployment) -> None:
        """What the table has no column for stays as it was. An empty cell clears it."""
        columns = {
            "place": self._places,
            "latitude": _POSITIONS,
            "longitude": _POSITIONS,
            "end": ("end", "end_time"),
            "utc_offset": ("utc_offset",),
            "downtimes": DOWNTIMES[0],
        }
        for field, sources in columns.items():
            is_said = self._sheet.headings.keys() & set(sources)
            if not is_said and (field == "place" or getattr(new, field) in (None, [])):
                setattr(new, field, getattr(old, field))

    def _is_station_a_place(self) -> bool:
        """As in camtrapR, and in most field teams' speech. To panthoot, a station is a computer."""
        headings = self._sheet.headings
        stations = {names.key(each) for each in self._sheet.cells("station") if each}
        if not stations or self._sheet.is_form:
            return False
        if not headings.keys() & set(_CAMERAS):
            return not (headings.keys() & {"deployment_id", *_PLACES} and stations <= self._cameras.stations.keys())
        if stations <= self._cameras.stations.keys() or "place" in headings:
            return False
        is_camtrapr = plain(headings.get("start", "")) == "setupdate" or "easting" in headings
        are_strangers = self._cameras.stations and not stations & self._cameras.stations.keys()
        return is_camtrapr or bool(are_strangers and len(stations) > 1 and not headings.keys() & set(_PLACES))

    def _camera(self, cells: Cells, place: str) -> Camera:
        """Of the names that the row offers, the first that HQ knows, or else the first."""
        station = ("" if self.station_is_place else cells["station"]) or self._station or ""
        if not (offered := list(self._camera_names(cells, place))):
            raise RefusedError("A deployment needs a camera and a start.")
        column, name = next((each for each in offered if self._cameras.stations_with(each[1])), offered[0])
        self._used.add(column)
        owner, _, own_name = name.partition("/")
        if self._cameras.has(owner, own_name):  # as HQ's own export names a camera
            station, name = owner, own_name
        return self._cameras.get(self._cameras.station_of(station, name), names.clean(name))

    def _camera_names(self, cells: Cells, place: str) -> Iterator[tuple[str, str]]:
        own = [(column, cells[column]) for column in _CAMERAS if not is_empty(cells[column])]
        if not own:
            others = ("deployment_id", *self._places) if "camera" not in cells or self.station_is_place else ()
            yield from ((column, cells[column]) for column in others if not is_empty(cells[column]))
        elif self.station_is_place and (self._names_recur or self._cameras.stations_with(place)):
            yield from ((column, f"{place}{joint}{name}") for column, name in own for joint in ("/", "_", "-", " ", ""))
            yield from () if self._names_recur else own
        else:
            yield from own

    def _moment(self, cells: Cells, column: str) -> Moment | None:
        """A column of times holds whole dates if there is no other for those."""
        columns = [each for each in (column, f"{column}_time") if each in cells] or [column]
        moment = self._dates.read(*(cells[each] for each in columns))
        headings = " ".join(self._sheet.headings.get(each, "") for each in columns).lower()
        if moment is None or not moment.has_time or moment.utc_offset is not None:
            return moment
        if moment.at.time() == time.min and "date" in headings and "time" not in headings:
            return moment._replace(has_time=False)  # as Wildlife Insights writes a day
        return moment._replace(utc_offset=0) if re.search(r"\b(utc|gmt)[)\]]", headings) else moment

    def _position(self, cells: Cells) -> Position | None:
        headings = self._sheet.headings
        north, east = cells["latitude"], cells["longitude"]
        if is_empty(north) and is_empty(east):
            if not (is_empty(cells["easting"]) and is_empty(cells["northing"])):
                self._used |= {"easting", "northing"}
                with suppress(RefusedError):  # x and y may be degrees too
                    return _position(cells["northing"], cells["easting"])
                return self._from_grid(cells)
            if not is_empty(cells["position"]):
                self._used.add("position")
                north, east = _halves(cells["position"])
        sides = (
            side_in(cells[column]) or side_in(headings.get(axis, ""))
            for column, axis in (("north_south", "latitude"), ("east_west", "longitude"))
        )
        return _position(north, east, *sides)

    def _from_grid(self, cells: Cells) -> Position:
        self._used.add("utm_zone")
        in_heading = re.search(r"\b\d\d? ?[NS]\b", self._sheet.headings.get("easting", ""))
        own, usual = cells["utm_zone"], self._zone or (in_heading[0] if in_heading else "")
        if own.isdecimal() and len(own) <= 2 and usual:
            own += "N" if utm_zone(usual)[1] else "S"
        if not (zone := usual if is_empty(own) else own):
            raise RefusedError("Its position is in UTM. Give the UTM zone, like 29N, or a column `utm_zone`.")
        easting, northing = metres(cells["easting"]), metres(cells["northing"])
        if not 100_000 <= easting <= 900_000 or northing > 10_000_000:
            raise RefusedError(f"{cells['easting']}, {cells['northing']} lies in no UTM zone. Are x and y swapped?")
        number, north = utm_zone(zone)
        return from_utm(easting, northing, number, north=north)


def _position(north: str, east: str, north_side: str = "", east_side: str = "") -> Position | None:
    latitude, longitude = degrees(north, "latitude", north_side), degrees(east, "longitude", east_side)
    if latitude is None and longitude is None:
        return None
    if latitude is None or longitude is None:
        raise RefusedError("Give both latitude and longitude, or neither.")
    return Position(longitude, latitude)


def _halves(position: str) -> list[str]:
    for separator in (r"\s*[;/]\s*", r",\s+", ",", r"(?<=[NS])\s+(?=\d.*[EW]$)", r"\s+(?=[EW])", r"\s+"):
        if len(halves := re.split(separator, position)) == 2:
            return halves
    raise RefusedError(f"{position!r} is not a position. Write it like 5.8667, -7.3333.")


def _local(moment: Moment | None, offset: int | None) -> Moment | None:
    if moment is None or moment.utc_offset is None or offset is None:
        return moment
    return moment._replace(at=moment.at + timedelta(minutes=offset - moment.utc_offset))
