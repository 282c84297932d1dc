"""Finding a camera by what a station or a person calls it."""

import re
from collections import defaultdict
from collections.abc import Collection
from datetime import datetime
from functools import cached_property

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from panthoot_cloud import names
from panthoot_cloud.errors import RefusedError
from panthoot_cloud.store.tables import Camera, Credential, Media, Station
from panthoot_core.settings import STATION_NAME


class Cameras:
    """For one transaction. Case does not tell two cameras apart."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self.by_id = {each.id: each for each in session.scalars(select(Camera))}
        self._by_name: dict[str, dict[str, Camera]] = defaultdict(dict)
        for each in self.by_id.values():
            self._by_name[names.key(each.name)][each.station] = each

    @cached_property
    def stations(self) -> dict[str, str]:
        """Those that HQ knew at the start, by the key of each name."""
        known = select(Station.name).union(select(Credential.name), select(Camera.station))
        return {names.key(each): each for each in sorted(self._session.scalars(known), reverse=True)}

    def get(self, station: str, name: str | None) -> Camera:
        """Added if it is new."""
        if (camera := self._by_name[key := names.key(name or "")].get(station)) is None:
            camera = self._by_name[key][station] = Camera(station=station, name=name if key else "")
            self._session.add(camera)
            self._session.flush()
            self.by_id[camera.id] = camera
        return camera

    def has(self, station: str, name: str) -> bool:
        return station in self.stations_with(name)

    def stations_with(self, name: str) -> Collection[str]:
        return self._by_name.get(names.key(name), {}).keys()

    def nested(self, station: str, path: str) -> str | None:
        """Where each place has a folder with one for each camera in it, a deployment names the camera by both."""
        name = "/".join(folders := path.split("/")[:-1][:2])
        return name if len(folders) == 2 and self.has(station, name) else None

    def station_of(self, station: str, camera: str) -> str:
        """The station that a person named, or else the only one that can be meant."""
        having, everyone = set(self.stations_with(camera) if camera else ()), set(self.stations.values())
        if station:
            known = self.stations.get(names.key(station))
            if not known and (having & everyone or not re.fullmatch(STATION_NAME, station)):
                raise RefusedError(
                    f"There is no station {station!r}; HQ knows {', '.join(sorted(everyone)) or 'none'}. "
                    "A station is the computer that analyses the files. A camera's location goes under `place`."
                )
            return station if self.has(station, camera) else known or station
        if len(possible := having or everyone) != 1:
            raise RefusedError(
                f"Give the station too: {' or '.join(sorted(possible)) or 'HQ has heard from none yet'}."
            )
        return possible.pop()


def all_cameras(session: Session) -> list[Camera]:
    return list(session.scalars(select(Camera).order_by(Camera.station, Camera.name)))


def last_alive(session: Session) -> dict[int, datetime]:
    """By camera, when it took its latest readable file. One whose clock is wrong counts from when it arrived."""
    readable = Media.camera_id == Camera.id, Media.status != "unreadable"
    taken = select(Media.taken_at).where(*readable, Media.taken_at.is_not(None)).order_by(Media.taken_at.desc())
    arrived = select(func.max(Media.received_at)).where(*readable, Media.taken_at.is_(None))
    rows = session.execute(select(Camera.id, taken.limit(1).scalar_subquery(), arrived.scalar_subquery()))
    return {camera: max(filter(None, times)) for camera, *times in rows if any(times)}
