"""Giving each file its true camera and time, as it arrives and whenever a correction is made or undone."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from sqlalchemy import BindParameter, bindparam, select, update
from sqlalchemy.orm import Session

from panthoot_cloud.store import AnyRow
from panthoot_cloud.store.batches import in_batches, newest_first
from panthoot_cloud.store.tables import Camera, Correction, Face, Media, Sighting, now
from panthoot_cloud.store.tables.survey import Listed
from panthoot_cloud.survey.cameras.clocks import Placed, covers, is_camera, place, shifted
from panthoot_cloud.survey.cameras.correction_scope import follow, follows, in_folder
from panthoot_cloud.survey.cameras.lookup import Cameras

OVERLAP_SECONDS = 2.0
"""Clocks count whole seconds, and FAT even two, so clips may seem to overlap by this much."""

_LONGEST_CLIP = timedelta(minutes=10)
_STANDING = select(Correction).where(~Correction.retired)
_REPORTED = Media.id, Media.station, Media.camera, Media.path, Media.captured_at, Media.received_at
_FILES = select(*_REPORTED, Media.camera_id, Media.taken_at, Media.shift)
_AROUND = select(Media.id, Media.taken_at, Media.duration).where(
    Media.camera_id == bindparam("camera"),
    Media.taken_at.between(bindparam("first"), bindparam("last")),
    Media.duration > 0,
)


class Placement(NamedTuple):
    camera_id: int
    taken_at: datetime | None
    shift: int | None


class PlacementChange(NamedTuple):
    file: str
    captured_at: datetime | None
    before: Placement
    after: Placement


class Placer:
    """For one transaction."""

    def __init__(self, session: Session, media: Collection[str]) -> None:
        """`media` holds all files that will be placed."""
        self.cameras = Cameras(session)
        self._now = now()
        self._general: dict[str, list[Correction]] = defaultdict(list)
        self._particular: dict[str, list[Correction]] = defaultdict(list)
        for each in session.scalars(_STANDING.filter_by(media_id=None, is_listed=False).order_by(Correction.id)):
            self._general[each.station].append(each)
        self._session = session
        for batch in in_batches(media):
            self._load(batch)

    def pass_on_corrections(self, old: str, new: str) -> None:
        """For a file that has another id from now on."""
        self._session.execute(update(Correction).filter_by(media_id=old).values(media_id=new))
        has_new = select(Listed.correction_id).filter_by(media_id=new).correlate(None)
        listings = update(Listed).where(Listed.media_id == old, Listed.correction_id.not_in(has_new))
        self._session.execute(listings.values(media_id=new))
        self._load([new])

    def place(self, media: Media | AnyRow) -> tuple[Camera, Placed]:
        """No file was taken after it arrived, however long ago that is."""
        corrections = self._general[media.station]
        if media.id in self._particular:
            corrections = sorted([*corrections, *self._particular[media.id]], key=lambda each: each.id)
        camera = self.cameras.nested(media.station, media.path) or media.camera or ""
        reported = Placed(camera, shifted(media.captured_at, 0, media.received_at or self._now), None)
        placed = place(reported, media.path, media.captured_at, corrections, self._now)
        return self.cameras.get(media.station, placed.camera), placed

    def _load(self, media: list[str]) -> None:
        for query in (
            _STANDING.add_columns(Correction.media_id).where(Correction.media_id.in_(media)),
            _STANDING.add_columns(Listed.media_id).join(Listed).where(Listed.media_id.in_(media)),
        ):
            for each, file in self._session.execute(query):
                self._particular[str(file)].append(each)


def encounter(camera: Camera, at: datetime | None) -> str:
    """One camera on one day: the same light and backdrop, and often the same party."""
    return f"{at.date() if at else ''} {camera.station}/{camera.name}"


def place_anew(session: Session, media: Iterable[str]) -> list[PlacementChange]:
    moves, rows = [], []
    for batch in in_batches(media):
        placer = Placer(session, batch)
        for file in session.execute(_FILES.where(Media.id.in_(batch))).all():
            camera, (_, at, shift) = placer.place(file)
            before, after = Placement(file.camera_id, file.taken_at, file.shift), Placement(camera.id, at, shift)
            if before != after:
                camera.heard_at = max(camera.heard_at or file.received_at, file.received_at)
                moves.append(PlacementChange(file.id, file.captured_at, before, after))
                rows.append({"file": file.id, "to": camera.id, "at": at, "by": shift, "with": encounter(camera, at)})
    if rows:
        moved: BindParameter[str] = bindparam("file")
        where: dict[str, Any] = {"camera_id": bindparam("to"), "taken_at": bindparam("at")}
        for statement in (
            update(Media).where(Media.id == moved).values(**where, shift=bindparam("by")),
            update(Sighting).where(Sighting.media_id == moved).values(**where),
            update(Face).where(Face.scene == moved).values(encounter=bindparam("with")),
        ):
            session.connection().execute(statement, rows)
    return moves


def latest_corrections(session: Session, before: int, limit: int) -> list[Correction]:
    return list(session.scalars(newest_first(Correction, before, limit).where(~Correction.retired)))


def settle_corrections(session: Session, changed: Collection[Correction]) -> list[PlacementChange]:
    """Place anew the files that these may concern."""
    if not changed:
        return []
    files, cameras = {each.media_id for each in changed if each.media_id}, Cameras(session)
    for each in changed:
        query = select(Media.id).filter_by(station=each.station)
        if each.is_listed:
            query = select(Listed.media_id).filter_by(correction_id=each.id)
        elif each.folder:
            query = query.where(in_folder(each.folder))
        elif each.camera:  # whose files any correction may have taken elsewhere
            taken_to = session.scalars(select(Correction.new_camera).filter_by(station=each.station).distinct())
            known = [name for name in (each.camera, *taken_to) if name and cameras.has(each.station, name)]
            query = query.where(Media.camera_id.in_([cameras.get(each.station, name).id for name in known]))
        if each.start or each.end:
            query = query.where(Media.captured_at.between(each.start or datetime.min, each.end or datetime.max))
        files.update(() if each.media_id else session.scalars(query))
    return place_anew(session, files)


def place_nested(session: Session, cameras: Iterable[Camera]) -> list[PlacementChange]:
    """Give those cameras their files whose name is a folder in a folder."""
    nested = (
        select(Media.id).filter_by(station=each.station).where(in_folder(each.name))
        for each in cameras
        if "/" in each.name
    )
    return place_anew(session, [file for query in nested for file in session.scalars(query)])


def follow_clocks(session: Session, arrived: Collection[Media]) -> None:
    """Correct those of these new files whose wrong clock has simply run on."""
    of_runs = _STANDING.where(Correction.is_listed, Correction.station.in_({each.station for each in arrived}))
    if following := list(filter(follows, session.scalars(of_runs.order_by(Correction.id)))):
        cameras = Cameras(session)
        for correction in following:
            own = [
                each
                for each in arrived
                if is_camera(correction, cameras.by_id[each.camera_id].name)
                and covers(correction, each.path, each.captured_at)
                and shifted(each.captured_at, correction.shift or 0, now())
            ]
            if own:
                place_anew(session, follow(session, cameras, correction, len(own)))


def doubt_overlaps(session: Session, clips: Sequence[Media]) -> None:
    """One camera cannot film two clips at once, so their times are those of a copy or a conversion."""
    doubtful: set[str] = set()
    connection = session.connection()
    for clip in clips:
        if (start := clip.taken_at) and clip.duration > OVERLAP_SECONDS:
            near = {
                "camera": clip.camera_id,
                "first": start - _LONGEST_CLIP,
                "last": start + timedelta(seconds=clip.duration),
            }
            for other, at, duration in connection.execute(_AROUND.limit(200), near):
                later = ((at or start) - start).total_seconds()
                if other != clip.id and min(clip.duration, later + duration) - max(0, later) > OVERLAP_SECONDS:
                    doubtful |= {clip.id, other}
    for batch in in_batches(doubtful):
        connection.execute(update(Media).where(Media.id.in_(batch), ~Media.time_is_guess).values(time_is_guess=True))
