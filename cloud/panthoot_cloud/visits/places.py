"""The place at which a camera stood at a time."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

from sqlalchemy import select
from sqlalchemy.orm import Session

from panthoot_cloud.store.tables import Camera, Deployment

_DEPLOYED = select(Deployment.camera_id, Deployment.start, Deployment.end, Deployment.place).where(~Deployment.retired)


class Place(NamedTuple):
    name: str
    camera: int | None = None
    """Given for a camera with no deployment, which is a place of its own."""


class Stay(NamedTuple):
    camera: int
    start: datetime
    end: datetime
    place: str


class Places:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._by_camera: dict[int, list[Stay]] = defaultdict(list)
        self._by_place: dict[str, list[Stay]] = defaultdict(list)
        following: dict[int, datetime] = {}
        for camera, start, end, name in session.connection().execute(_DEPLOYED.order_by(Deployment.start.desc())):
            stay = Stay(camera, start, min(end or datetime.max, following.get(camera, datetime.max)), name)
            following[camera] = start
            self._by_camera[camera].insert(0, stay)
            self._by_place[name].append(stay)

    def __iter__(self) -> Iterator[Place]:
        yield from map(Place, list(self._by_place))
        yield from self._of_their_own.values()

    def at(self, camera: int, moment: datetime) -> Place:
        stay = next((each for each in self._by_camera[camera] if each.start <= moment < each.end), None)
        if stay is None and camera not in self._of_their_own:  # it is newer than the list
            del self._of_their_own
        return Place(stay.place) if stay else self._of_their_own[camera]

    def stays(self, place: Place) -> list[Stay]:
        if place.camera is None:
            return self._by_place[place.name]
        turns = [datetime.min, *(at for each in self._by_camera[place.camera] for at in each[1:3]), datetime.max]
        return [Stay(place.camera, start, end, place.name) for start, end in zip(turns[::2], turns[1::2], strict=True)]

    @cached_property
    def _of_their_own(self) -> dict[int, Place]:
        return {each.id: Place(each.title, each.id) for each in self._session.scalars(select(Camera))}
