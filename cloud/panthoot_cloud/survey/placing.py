"""Giving each file its true camera and time, as it arrives and whenever a correction is made or undone."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import BindParameter, bindparam, select, update
from sqlalchemy.orm import Session

from panthoot_cloud.store import AnyRow
from panthoot_cloud.store.batches import in_batches
from panthoot_cloud.store.tables import Camera, Correction, Face, Media, Sighting, now
from panthoot_cloud.survey.cameras import Cameras
from panthoot_cloud.survey.clocks import Placed, place

OVERLAP_SECONDS = 2.0
"""Clocks count whole seconds, and FAT even two, so clips may seem to overlap by this much."""

_LONGEST_CLIP = timedelta(minutes=10)
_STANDING = select(Correction).where(~Correction.retired)
_AROUND = select(Media.id, Media.taken_at, Media.duration).where(
    Media.camera_id == bindparam("camera"),
    Media.taken_at.between(bindparam("first"), bindparam("last")),
    Media.duration > 0,
)


class Placer:
    """For one transaction."""

    def __init__(self, session: Session, media: Iterable[str] | None) -> None:
        """`media` holds all files that will be placed, if they are known."""
        self.cameras = Cameras(session)
        self._now = now()
        self._general: dict[str, list[Correction]] = defaultdict(list)
        self._particular: dict[str, list[Correction]] = defaultdict(list)
        queries = [_STANDING]
        if media is not None:
            queries = [
                _STANDING.filter_by(media_id=None),
                *(_STANDING.where(Correction.media_id.in_(batch)) for batch in in_batches(media)),
            ]
        for query in queries:
            for each in session.scalars(query.order_by(Correction.id)):
                (self._particular[each.media_id] if each.media_id else self._general[each.station]).append(each)

    def place(self, media: Media | AnyRow) -> tuple[Camera, Placed]:
        corrections = self._general[media.station]
        if media.id in self._particular:
            corrections = sorted([*corrections, *self._particular[media.id]], key=lambda each: each.id)
        placed = place(media.camera, media.path, media.captured_at, corrections, self._now)
        return self.cameras.get(media.station, placed.camera), placed


def encounter(camera: Camera, at: datetime | None) -> str:
    """One camera on one day: the same light and backdrop, and often the same party."""
    return f"{at.date() if at else ''} {camera.station}/{camera.name}"


def settle_corrections(session: Session, changed: Collection[Correction]) -> int:
    """Place anew the files that these may concern, and say how many moved."""
    if not changed:
        return 0
    reported = Media.id, Media.station, Media.camera, Media.path, Media.captured_at, Media.received_at
    columns = select(*reported, Media.camera_id, Media.taken_at, Media.shift)
    stations = {each.station for each in changed if not each.media_id}
    files = {each.media_id for each in changed if each.media_id and each.station not in stations}
    queries = [columns.where(Media.station == station) for station in stations]
    queries += [columns.where(Media.id.in_(batch)) for batch in in_batches(files)]

    placer, moved = Placer(session, None), []
    for query in queries:
        for media in session.execute(query).all():
            camera, (_, at, shift) = placer.place(media)
            if (camera.id, at, shift) != (media.camera_id, media.taken_at, media.shift):
                camera.heard_at = max(camera.heard_at or media.received_at, media.received_at)
                moved.append({"file": media.id, "to": camera.id, "at": at, "by": shift, "with": encounter(camera, at)})
    if moved:
        file: BindParameter[str] = bindparam("file")
        where: dict[str, Any] = {"camera_id": bindparam("to"), "taken_at": bindparam("at")}
        for statement in (
            update(Media).where(Media.id == file).values(**where, shift=bindparam("by")),
            update(Sighting).where(Sighting.media_id == file).values(**where),
            update(Face).where(Face.scene == file).values(encounter=bindparam("with")),
        ):
            session.connection().execute(statement, moved)
    return len(moved)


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
