"""Holding back the rock, stump or branch that a camera's detector reports day after day."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from datetime import date
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import select, update
from sqlalchemy.orm import Session

from panthoot_cloud.store.batches import in_batches
from panthoot_cloud.store.tables import Sighting, Spot
from panthoot_core.boxes import Box, iou

SAME_SPOT_IOU = 0.85
"""An animal seldom stands twice within this; a detector's boxes on one rock mostly do."""

LEAST_FILES = 10
LEAST_DAYS = 3
"""An animal that rests before the camera may fill many files, but on one day."""

LARGEST_AREA = 0.5
"""Animals close to the lens fill the frame, and so all have one box."""

RECENT = 300
"""Of a camera's sightings, those among which a new spot is looked for."""

SEEN = select(Sighting.id, Sighting.media_id, Sighting.camera_id, Sighting.kind, Sighting.taken_at, Sighting.boxes)

_MAY_BE_HELD = Sighting.corrected_by.is_(None) & ~Sighting.faces.any()
"""Apes do return to one seat, so a sighting with a face is always shown."""


class Still(NamedTuple):
    """A sighting that did not move."""

    id: int
    media: str
    day: date | None
    box: Box


def still_box(rows: Sequence[Sequence[float]]) -> Box | None:
    first = Box(*rows[0][1:5])
    if (
        not 1e-6 < first.area <= LARGEST_AREA
        or first.width < 0
        or abs(rows[-1][1] - first.x) > first.width * (1 - SAME_SPOT_IOU)
    ):
        return None
    return first if len(rows) == 1 or iou([first], [Box(*row[1:5]) for row in rows]).min() >= SAME_SPOT_IOU else None


def repeated_box(new: Sequence[Still], recent: Sequence[Still]) -> Box | None:
    """The most central of the boxes that recur, around a new one, in enough files on enough days."""
    alike = iou([each.box for each in new], [each.box for each in recent]) >= SAME_SPOT_IOU
    for row in np.flatnonzero(alike.sum(axis=1) >= LEAST_FILES):
        repeats = [recent[column] for column in np.flatnonzero(alike[row]).tolist()]
        if (
            len({each.media for each in repeats}) >= LEAST_FILES
            and len({each.day for each in repeats} - {None}) >= LEAST_DAYS
        ):
            boxes: list[Box] = [each.box for each in repeats[:RECENT]]
            return boxes[int(iou(boxes, boxes).sum(axis=1).argmax())]
    return None


class Spotter:
    """Remembers each camera's latest still sightings. After a failed transaction, take a new one."""

    def __init__(self) -> None:
        self._recent: dict[tuple[int, str], list[Still]] = {}

    def hold_repeats(self, session: Session, arrived: Sequence[Any]) -> None:
        """Given new sightings as rows of `SEEN`, oldest first."""
        new: dict[tuple[int, str], list[Still]] = defaultdict(list)
        spots = defaultdict(list)
        for sighting in arrived:
            new[sighting.camera_id, sighting.kind] += _stills([sighting])
        for spot in session.scalars(select(Spot)):
            spots[spot.camera_id, spot.kind].append(spot)
        for view, stills in new.items():
            for spot in spots[view]:
                stills = _gather(session, spot, stills)
            if stills:
                self._find_spots(session, view, stills)

    def _find_spots(self, session: Session, view: tuple[int, str], new: list[Still]) -> None:
        camera, kind = view
        earlier = SEEN.filter_by(camera_id=camera, kind=kind, spot_id=None).order_by(Sighting.id.desc())
        earlier = earlier.where(Sighting.id < new[0].id)
        if view not in self._recent:
            self._recent[view] = _stills(session.execute(earlier.limit(RECENT)))[::-1]
        recent = [*self._recent[view][-RECENT:], *new]
        while box := repeated_box(new, recent):
            session.add(spot := Spot(camera_id=camera, kind=kind, box=list(box), held=True))
            session.flush()
            _gather(session, spot, _stills(session.execute(earlier)))
            recent = _gather(session, spot, recent)
            new = [each for each in recent if each.id >= new[0].id]
        self._recent[view] = recent


def settle_spots(session: Session, changed: Collection[Spot]) -> None:
    for spot in changed:
        session.execute(
            update(Sighting).where(Sighting.spot_id == spot.id).values(held=_MAY_BE_HELD if spot.held else False)
        )


def _stills(sightings: Iterable[Any]) -> list[Still]:
    return [
        Still(each.id, each.media_id, each.taken_at and each.taken_at.date(), box)
        for each in sightings
        if (box := still_box(each.boxes))
    ]


def _gather(session: Session, spot: Spot, stills: list[Still]) -> list[Still]:
    """Give the spot those that are on it, and return the others."""
    on_it = iou([Box(*spot.box)], [each.box for each in stills])[0] >= SAME_SPOT_IOU
    for ids in in_batches(each.id for each, on in zip(stills, on_it, strict=True) if on):
        held = _MAY_BE_HELD if spot.held else False
        session.connection().execute(update(Sighting).where(Sighting.id.in_(ids)).values(spot_id=spot.id, held=held))
    return [each for each, on in zip(stills, on_it, strict=True) if not on]
