"""The columns of the tables that people keep of their cameras, and what one row means."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from functools import cached_property
from itertools import islice
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from panthoot_cloud import names
from panthoot_cloud.errors import RefusedError
from panthoot_cloud.store.tables import Correction, Deployment, Media, now
from panthoot_cloud.survey.cameras import Cameras
from panthoot_cloud.survey.cells import Dates, Moment, degrees, utc_offset
from panthoot_cloud.survey.clocks import EARLIEST, shifted
from panthoot_core.tables import Row, read_table

MAX_ROWS = 50_000

DOWNTIMES = [(f"down{number}_from", f"down{number}_until") for number in range(1, 10)]

DEPLOYMENT_COLUMNS: dict[str, Sequence[str]] = {
    "station": (),
    "camera": ("camera id", "camera name"),
    "place": ("location", "location name", "site"),
    "latitude": ("lat",),
    "longitude": ("lon", "long", "lng"),
    "start": ("start date", "deployment start", "setup date"),
    "end": ("end date", "deployment end", "retrieval date"),
    "utc_offset": ("offset", "time zone"),
    **{down: (down.replace("down", "problem"), down.replace("1", "")) for down, _ in DOWNTIMES},
    **{up: (up.replace("down", "problem").replace("until", "to"), up.replace("1", "")) for _, up in DOWNTIMES},
}
"""With their other names, which include Camtrap DP's and camtrapR's."""

CORRECTION_COLUMNS: dict[str, Sequence[str]] = {
    "station": (),
    "camera": (),
    "folder": (),
    "file": ("path", "media"),
    "from": (),
    "until": ("to",),
    "shown": ("camera time",),
    "time": ("true time",),
    "hours": ("shift hours",),
    "new_camera": ("true camera",),
}


def deployment_rows(name: str, content: bytes) -> list[Row]:
    return _rows(name, content, DEPLOYMENT_COLUMNS, ("camera", "start"))


def correction_rows(name: str, content: bytes) -> list[Row]:
    return _rows(name, content, CORRECTION_COLUMNS, ())


def deployment_from(cells: Mapping[str, str], dates: Dates, cameras: Cameras) -> Deployment:
    if not cells["camera"] or not (start := dates.read(cells["start"])):
        raise RefusedError("A deployment needs a camera and a start.")
    given = utc_offset(cells["utc_offset"])
    offset = start.utc_offset if given is None else given
    end = _local(dates.read(cells["end"]), offset)
    begins = (_local(start, offset) or start).at
    if end and end.as_end <= begins:
        raise RefusedError(f"The end, {cells['end']}, is not after the start, {cells['start']}.")
    latitude, longitude = degrees(cells["latitude"], "latitude"), degrees(cells["longitude"], "longitude")
    if (latitude is None) != (longitude is None):
        raise RefusedError("Give both latitude and longitude, or neither.")

    downtimes = []
    for pair in DOWNTIMES:
        down, up = (_local(dates.read(cells[column]), offset) for column in pair)
        if down and (until := up or end) and begins.date() <= down.at.date() and down.at < until.as_end:
            downtimes.append([down.at.isoformat(), until.as_end.isoformat()])
        elif down or up:
            raise RefusedError("A downtime needs a start within the deployment, and an end after that.")
    name = names.clean(cells["camera"])
    camera = cameras.get(cameras.station_of(cells["station"], name), name)
    return Deployment(
        camera_id=camera.id,
        place=names.clean(cells["place"] or camera.name),
        latitude=latitude,
        longitude=longitude,
        start=begins,
        end=end and end.as_end,
        utc_offset=offset,
        downtimes=downtimes,
        retired=True,
    )


def keep_unsaid(old: Deployment, new: Deployment, cells: Mapping[str, str]) -> None:
    """What the table has no column for stays as it was. An empty cell clears it."""
    columns = {name: name for name in ("place", "latitude", "longitude", "end", "utc_offset")}
    for field, column in (columns | {"downtimes": DOWNTIMES[0][0]}).items():
        if column not in cells and (field == "place" or getattr(new, field) in (None, [])):
            setattr(new, field, getattr(old, field))


class Corrections:
    """Reads the rows of one table."""

    def __init__(self, session: Session, dates: Dates) -> None:
        self._session = session
        self._dates = dates
        self._cameras = Cameras(session)

    def read(self, cells: Mapping[str, str]) -> Correction:
        first, last, shown, true = (self._dates.read(cells[name]) for name in ("from", "until", "shown", "time"))
        if any(moment and not moment.has_time for moment in (shown, true)):
            raise RefusedError("`shown` and `time` need a time of day too, like 2026-03-31 14:30:00.")
        correction = Correction(
            new_camera=names.clean(cells["new_camera"]) if cells["new_camera"] else None, retired=True
        )
        clock = shown and shown.at
        if cells["file"]:
            media = self._file(cells, clock)
            correction.station, correction.media_id, clock = media.station, media.id, media.captured_at
        else:
            self._cover(correction, cells)
            correction.start, correction.end = first and first.at, last and last.as_end
        correction.shift = _shift(cells["hours"], clock, true and true.at)
        if correction.shift is None and not correction.new_camera:
            raise RefusedError("Nothing is corrected. Give the true `time`, the `hours` to add, or a `new_camera`.")
        if correction.new_camera:  # so that a later row can speak of it
            self._cameras.get(correction.station, correction.new_camera)
        return correction

    def _cover(self, correction: Correction, cells: Mapping[str, str]) -> None:
        if not cells["camera"] and not cells["folder"]:
            raise RefusedError("Say which files: give a `camera`, a `folder` or a `file`.")
        correction.station = self._cameras.station_of(cells["station"], cells["camera"])
        if cells["camera"]:
            if not self._cameras.has(correction.station, cells["camera"]):
                raise RefusedError(f"Station {correction.station} has no camera {cells['camera']!r}.")
            correction.camera = cells["camera"]
        if cells["folder"]:
            correction.folder = _path(cells["folder"])
            inside = select(Media.id).filter_by(station=correction.station)
            if not self._session.scalar(
                inside.where(Media.path.startswith(f"{correction.folder}/", autoescape=True)).limit(1)
            ):
                raise RefusedError(
                    f"Station {correction.station} has reported no file in the folder {cells['folder']!r}."
                )

    def _file(self, cells: Mapping[str, str], shown: datetime | None) -> Any:  # noqa: ANN401  (a row of `_FILES`)
        path = _path(cells["file"])
        if re.fullmatch("[0-9a-f]{64}", path):
            found = list(self._session.execute(_FILES.filter_by(id=path)))
        else:
            found = [each for each in self._by_name[path.rpartition("/")[2]] if f"/{each.path}".endswith(f"/{path}")]
            found = [each for each in found if each.path == path] or found
        for column in ("station", "camera"):
            found = [each for each in found if names.key(cells[column]) in ("", names.key(getattr(each, column) or ""))]
        found = [each for each in found if shown in (None, each.captured_at)]
        if len(found) > 1:
            raise RefusedError(
                f"{len(found)} files are called {path!r}. Give its folder, its `station`, or the time `shown` too."
            )
        if not found:
            raise RefusedError(f"HQ has no file {path!r}{f' whose clock shows {shown}' if shown else ''}.")
        return found[0]

    @cached_property
    def _by_name(self) -> dict[str, list[Any]]:
        files = defaultdict(list)
        for each in self._session.execute(_FILES):
            files[each.path.rpartition("/")[2]].append(each)
        return files


_FILES = select(Media.id, Media.station, Media.camera, Media.path, Media.captured_at)


def _shift(hours: str, clock: datetime | None, true: datetime | None) -> int | None:
    if hours:
        if true or not re.fullmatch(r"[+-]?\d{1,6}([.,]\d+)?", hours := hours.replace("\u2212", "-")):
            raise RefusedError(f"Give either the true `time`, or `hours` as a number like -12 or 0.5, not {hours!r}.")
        return round(float(hours.replace(",", ".")) * 3600)
    if not true:
        return None
    if not clock:
        raise RefusedError("With the true `time`, give the time that the camera had `shown` at that moment.")
    if not shifted(true, 0, now()):
        raise RefusedError(f"{true} cannot be the true time: it is in the future, or before {EARLIEST.year}.")
    return round((true - clock).total_seconds())


def _local(moment: Moment | None, offset: int | None) -> Moment | None:
    if moment is None or moment.utc_offset is None or offset is None:
        return moment
    return moment._replace(at=moment.at + timedelta(minutes=offset - moment.utc_offset))


def _path(cell: str) -> str:
    return cell.replace("\\", "/").replace("\0", "").strip("/")


def _rows(name: str, content: bytes, columns: Mapping[str, Sequence[str]], required: Sequence[str]) -> list[Row]:
    rows = list(islice(read_table(name, content, columns, required), MAX_ROWS + 1))
    if not 0 < len(rows) <= MAX_ROWS:
        raise RefusedError(f"{name} needs 1 to {MAX_ROWS} rows under its header.")
    return rows
