"""What a row of a table of corrections means."""

import re
from collections import defaultdict
from datetime import datetime
from functools import cached_property

from sqlalchemy import select
from sqlalchemy.orm import Session

from panthoot_cloud import names
from panthoot_cloud.errors import RefusedError
from panthoot_cloud.store import AnyRow
from panthoot_cloud.store.tables import Correction, Media, now
from panthoot_cloud.survey.cameras.clocks import EARLIEST, covers, shifted
from panthoot_cloud.survey.cameras.correction_scope import in_folder
from panthoot_cloud.survey.cameras.lookup import Cameras
from panthoot_cloud.survey.sheets.cells import hours
from panthoot_cloud.survey.sheets.columns import Sheet
from panthoot_cloud.survey.sheets.dates import DateOrder, Dates, order_in
from panthoot_core.tables import Cells

_DATES = "from", "until", "shown", "time"
_FILES = select(Media.id, Media.station, Media.camera, Media.camera_id, Media.path, Media.captured_at)


class CorrectionReader:
    def __init__(self, session: Session, sheet: Sheet, cameras: Cameras, order: DateOrder | None) -> None:
        self._session = session
        self._cameras = cameras
        self._dates = Dates(sheet.cells(*_DATES), order or order_in(sheet.headings.values()), by_camera=True)

    def read(self, cells: Cells) -> tuple[Correction, str | None]:
        """With the id of the file under `like`."""
        first, last, shown, true = (self._dates.read(cells[name]) for name in _DATES)
        if any(moment and not moment.has_time for moment in (shown, true)):
            raise RefusedError("`shown` and `time` need a time of day too, like 2026-03-31 14:30:00.")
        if first and last and last.as_end <= first.at:
            raise RefusedError(f"`until`, {cells['until']}, is not after `from`, {cells['from']}.")
        correction = Correction(
            folder=_path(cells["folder"]) or None,
            start=first and first.at,
            end=last and last.as_end,
            new_camera=names.clean(cells["new_camera"]) if cells["new_camera"] else None,
            retired=True,
        )
        clock, like = shown and shown.at, None
        if cells["file"]:
            media = self._file(cells["file"], cells, correction, clock)
            correction.station, correction.media_id, clock = media.station, media.id, media.captured_at
            correction.folder = correction.start = correction.end = None
        else:
            self._cover(correction, cells)
            like = self._file(cells["like"], cells, correction, None) if cells["like"] else None
            correction.shown = clock = clock or (like.captured_at if like else None)
        correction.shift = _shift(cells["hours"], clock, true and true.at)
        if correction.shift is None and not correction.new_camera:
            raise RefusedError("Nothing is corrected. Give the true `time`, the `hours` to add, or a `new_camera`.")
        if correction.new_camera:  # so that a later row can speak of it
            self._cameras.get(correction.station, correction.new_camera)
        return correction, like.id if like else None

    def _cover(self, correction: Correction, cells: Cells) -> None:
        if not cells["camera"] and not correction.folder:
            raise RefusedError("Say which files: give a `camera`, a `folder` or a `file`.")
        correction.station = self._cameras.station_of(cells["station"], cells["camera"])
        if cells["camera"]:
            if not self._cameras.has(correction.station, cells["camera"]):
                raise RefusedError(f"Station {correction.station} has no camera {cells['camera']!r}.")
            correction.camera = cells["camera"]
        if correction.folder:
            inside = select(Media.id).filter_by(station=correction.station).where(in_folder(correction.folder))
            if not self._session.scalar(inside.limit(1)):
                raise RefusedError(
                    f"Station {correction.station} has reported no file in the folder {cells['folder']!r}."
                )

    def _file(self, cell: str, cells: Cells, within: Correction, shown: datetime | None) -> AnyRow:
        """The one of that name that meets all else that its row says."""
        found: list[AnyRow]
        if re.fullmatch("[0-9a-f]{64}", path := _path(cell)):
            found = list(self._session.execute(_FILES.filter_by(id=path)))
        else:
            key = names.key(path)
            found = [each for each in self._by_name[_name(key)] if f"/{names.key(each.path)}".endswith(f"/{key}")]
            found = [each for each in found if each.path == path] or found
        found = [
            each
            for each in found
            if names.key(cells["station"]) in ("", names.key(each.station))
            and self._is_of(each, cells["camera"])
            and covers(within, each.path, each.captured_at)
            and shown in (None, each.captured_at)
        ]
        if len(found) > 1:
            raise RefusedError(
                f"{len(found)} files are called {path!r}. Give its folder, its `station`, or the time `shown` too."
            )
        if not found:
            raise RefusedError(f"HQ has no file {path!r} that fits the rest of this row.")
        return found[0]

    def _is_of(self, file: AnyRow, camera: str) -> bool:
        """As reported, or as corrected."""
        return names.key(camera) in ("", names.key(file.camera or "")) or (
            self._cameras.has(file.station, camera) and self._cameras.get(file.station, camera).id == file.camera_id
        )

    @cached_property
    def _by_name(self) -> dict[str, list[AnyRow]]:
        files: dict[str, list[AnyRow]] = defaultdict(list)
        for each in self._session.execute(_FILES):
            files[names.key(_name(each.path))].append(each)
        return files


def _shift(cell: str, clock: datetime | None, true: datetime | None) -> int | None:
    if cell and true:
        raise RefusedError("Give either the true `time` or the `hours` to add, not both.")
    if cell:
        return round(hours(cell) * 3600)
    if not true:
        return None
    if not clock:
        raise RefusedError("With the true `time`, give the time that the camera had `shown` at that moment.")
    if not shifted(true, 0, now()):
        raise RefusedError(f"{true} cannot be the true time: it is in the future, or before {EARLIEST.year}.")
    return round((true - clock).total_seconds())


def _path(cell: str) -> str:
    return cell.replace("\\", "/").replace("\0", "").strip("/")


def _name(path: str) -> str:
    return path.rpartition("/")[2]
