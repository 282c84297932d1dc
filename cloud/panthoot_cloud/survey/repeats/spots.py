"""Holding back the rock, stump or branch that a camera's detector reports day after day."""

from collections import defaultdict, deque
from collections.abc import Collection, Iterable, Sequence
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import func, select, update
from sqlalchemy.orm import Session

from panthoot_cloud.store import Store
from panthoot_cloud.store.batches import in_batches
from panthoot_cloud.store.tables import Sighting, Spot
from panthoot_cloud.survey.cameras.deployments import Turns
from panthoot_cloud.survey.repeats.similarity import PictureDetail
from panthoot_core.protocol.findings import Observation
from panthoot_core.species.taxonomy import VEHICLE, Taxon
from panthoot_core.vision.boxes import Box, iou

SAME_SPOT_IOU = 0.85
"""A detector's boxes on one rock mostly stay within this. So do those on an animal that keeps to its path."""

LEAST_FILES = 10
LEAST_DAYS = 3
"""An animal that rests before the camera may fill many files, but on one day."""

LARGEST_AREA = 0.5
"""Animals close to the lens fill the frame, and so all have one box."""

RECENT = 300
"""Of a camera's sightings, those among which a new spot is looked for."""

COMPARED = 60
"""Pictures at once. In the search for a new spot, that many are spread over all that share a box."""

WAITING, ASKED_AT_ONCE = 100_000, 1000
"""The latest sightings whose picture is waited for, and how many of them one look asks about."""

SEEN = select(
    *(Sighting.id, Sighting.media_id, Sighting.camera_id, Sighting.kind, Sighting.taken_at, Sighting.boxes),
    *(Sighting.first_label, Sighting.first_lineage, Sighting.has_picture.label("has_picture")),
)

_MAY_BE_HELD = Sighting.corrected_by.is_(None) & ~Sighting.faces.any()
"""Apes do return to one seat, so a sighting with a face is always shown."""


class StillSighting(NamedTuple):
    """A sighting of an animal that did not move."""

    id: int
    media: str
    at: datetime | None
    box: Box
    label: str


def still_box(path: Sequence[Observation]) -> Box | None:
    first = path[0].box
    if (
        not 1e-6 < first.area <= LARGEST_AREA
        or first.width < 0
        or abs(path[-1].box.x - first.x) > first.width * (1 - SAME_SPOT_IOU)
    ):
        return None
    return first if len(path) == 1 or iou([first], [each.box for each in path]).min() >= SAME_SPOT_IOU else None


def are_repeats(stills: Sequence[StillSighting]) -> bool:
    days = {each.at.date() for each in stills if each.at}
    return len({each.media for each in stills}) >= LEAST_FILES and len(days) >= LEAST_DAYS


class RepeatFinder:
    """Remembers each camera's latest still sightings. After a failed transaction, take a new one."""

    def __init__(self) -> None:
        self._recent: dict[int, dict[int, StillSighting]] = {}
        self._waiting: deque[int] = deque(maxlen=WAITING)
        self._has_begun = False

    def hold_repeats(self, session: Session, arrived: Sequence[Any]) -> None:
        """Given sightings as rows of `SEEN`, oldest first."""
        by_camera: dict[int, list[StillSighting]] = defaultdict(list)
        turns = Turns(session)
        for sighting in arrived:
            by_camera[sighting.camera_id] += (stills := _stills([sighting]))
            self._waiting += [each.id for each in stills if not sighting.has_picture]
        for camera, stills in by_camera.items():
            for spot in session.scalars(select(Spot).filter_by(camera_id=camera).order_by(Spot.held, Spot.id)):
                stills = _gather(session, turns, spot, stills)
            if stills:
                self._find_spots(session, turns, camera, stills)

    def look_at_pictures(self, store: Store) -> None:
        """They come after their reports, on a thin link days after."""
        asked = [self._waiting.popleft() for _ in range(min(len(self._waiting), ASKED_AT_ONCE))]
        with store.reading() as session:
            unjudged = [] if self._has_begun else _unjudged(session)
            query = select(Sighting.id, Sighting.has_picture).where(Sighting.id.in_(asked))
            pictured = dict(session.execute(query).all()) if asked else {}
        self._waiting += [each for each, has_picture in pictured.items() if not has_picture]
        for batch in in_batches({*unjudged, *(each for each, has_picture in pictured.items() if has_picture)}):
            with store.writing() as session:
                _release(session, batch)
                self.hold_repeats(
                    session, session.execute(SEEN.where(Sighting.id.in_(batch)).order_by(Sighting.id)).all()
                )
        self._has_begun = True

    def _find_spots(self, session: Session, turns: Turns, camera: int, new: list[StillSighting]) -> None:
        free = SEEN.filter_by(camera_id=camera, kind="animal", spot_id=None).order_by(Sighting.id.desc())
        if camera not in self._recent:
            earlier = session.execute(free.where(Sighting.id < new[0].id).limit(RECENT))
            self._recent[camera] = {each.id: each for each in _stills(earlier)}
        recent = dict(sorted(self._recent[camera].items())[-RECENT:]) | {each.id: each for each in new}
        known = list(recent.values())
        same_box = iou([each.box for each in new], [each.box for each in known]) >= SAME_SPOT_IOU
        for row in np.flatnonzero(same_box.sum(axis=1) >= LEAST_FILES).tolist():
            still = new[row]
            rivals = [known[column] for column in np.flatnonzero(same_box[row]).tolist()]
            rivals = [each for each in rivals if each.id in recent and turns.are_one(camera, each.at, still.at)]
            if still.id in recent and are_repeats(rivals) and (spot := _spot_like(session, camera, still, rivals)):
                left = {each.id for each in _gather(session, turns, spot, _stills(session.execute(free)))}
                recent = {number: each for number, each in recent.items() if number in left}
        self._recent[camera] = recent


def all_spots(session: Session) -> list[tuple[Spot, int, int]]:
    """The latest first, each with how many sightings it has, and the first of them."""
    query = select(Sighting.spot_id, func.count(), func.min(Sighting.id)).where(Sighting.spot_id.is_not(None))
    seen = {spot: (count, first) for spot, count, first in session.execute(query.group_by(Sighting.spot_id))}
    spots = session.scalars(select(Spot).order_by(Spot.id.desc()))
    return [(spot, *seen[spot.id]) for spot in spots if spot.id in seen]


def settle_spots(session: Session, changed: Collection[Spot]) -> None:
    for spot in changed:
        session.execute(
            update(Sighting).where(Sighting.spot_id == spot.id).values(held=_MAY_BE_HELD if spot.held else False)
        )


def end_spots(session: Session, cameras: Collection[int]) -> None:
    """Let go of what these cameras' deployments now show to have been at another place."""
    turns = Turns(session)
    for spot in session.scalars(select(Spot).where(Spot.seen_at.is_not(None))):
        if spot.camera_id in cameras:
            own = session.execute(select(Sighting.id, Sighting.taken_at).filter_by(spot_id=spot.id))
            _release(session, [each for each, at in own if not turns.are_one(spot.camera_id, at, spot.seen_at)])


def _stills(sightings: Iterable[Any]) -> list[StillSighting]:
    """A person or a vehicle that is there day after day is all the more worth an alert."""
    return [
        StillSighting(each.id, each.media_id, each.taken_at, box, each.first_label)
        for each in sightings
        if each.kind == "animal"
        and each.first_label != VEHICLE.name
        and not Taxon(each.first_label, tuple(each.first_lineage)).is_human
        and (box := still_box(each.boxes))
    ]


def _spot_like(session: Session, camera: int, still: StillSighting, rivals: list[StillSighting]) -> Spot | None:
    """A new one, if enough of those with this one's box also look like it."""
    if not (jpeg := _pictures(session, [still]).get(still.id)):
        return None
    rivals = rivals[:: len(rivals) // COMPARED + 1]
    same = PictureDetail(jpeg).is_of(_pictures(session, rivals))
    alike = [each for each in rivals if each.id in same]
    if not are_repeats(alike):
        return None
    boxes = [each.box for each in alike]
    central = boxes[int(iou(boxes, boxes).sum(axis=1).argmax())]
    session.add(
        spot := Spot(camera_id=camera, kind="animal", box=list(central), jpeg=jpeg, seen_at=still.at, held=True)
    )
    session.flush()
    return spot


def _gather(session: Session, turns: Turns, spot: Spot, stills: list[StillSighting]) -> list[StillSighting]:
    """Give the spot those that are it, and return the others."""
    on_it = iou([Box(*spot.box)], [each.box for each in stills])[0] >= SAME_SPOT_IOU
    near = [each for each, on in zip(stills, on_it, strict=True) if on]
    if spot.jpeg is None:  # it is from before pictures were compared, and only a person's release of it still counts
        near = [] if spot.held else near
    elif near:
        near = [each for each in near if turns.are_one(spot.camera_id, each.at, spot.seen_at)]
        near = _alike(session, spot.id, PictureDetail(spot.jpeg), near)
    taken = {each.id for each in near}
    for ids in in_batches(taken):
        held = _MAY_BE_HELD if spot.held else False
        session.connection().execute(update(Sighting).where(Sighting.id.in_(ids)).values(spot_id=spot.id, held=held))
    return [each for each in stills if each.id not in taken]


def _alike(session: Session, spot: int, look: PictureDetail, stills: list[StillSighting]) -> list[StillSighting]:
    """One whose picture is on its way counts until that comes, if it has a label that the spot has had."""
    pictured: set[int] = set()
    same: set[int] = set()
    for start in range(0, len(stills), COMPARED):
        pictured.update(pictures := _pictures(session, stills[start : start + COMPARED]))
        same |= look.is_of(pictures)
    labels = {each.label for each in stills if each.id in same}
    if len(pictured) < len(stills):
        labels.update(session.scalars(select(Sighting.first_label).filter_by(spot_id=spot).distinct()))
    return [each for each in stills if each.id in same or (each.id not in pictured and each.label in labels)]


def _unjudged(session: Session) -> Sequence[int]:
    """Those that are held back, though their picture may never have been compared with their spot's."""
    held = select(Sighting.id).join(Spot, Spot.id == Sighting.spot_id).where(Spot.held)
    return session.scalars(held.where(Spot.jpeg.is_(None) | ~Sighting.has_picture)).all()


def _pictures(session: Session, stills: Sequence[StillSighting]) -> dict[int, bytes]:
    query = select(Sighting.id, Sighting.jpeg).where(Sighting.id.in_([each.id for each in stills]))
    return {number: jpeg for number, jpeg in session.connection().execute(query) if jpeg}


def _release(session: Session, sightings: Iterable[int]) -> None:
    for ids in in_batches(sightings):
        on_a_spot = update(Sighting).where(Sighting.id.in_(ids), Sighting.spot_id.is_not(None))
        session.connection().execute(on_a_spot.values(spot_id=None, held=False))
