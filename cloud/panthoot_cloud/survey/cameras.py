"""Finding a camera by what a station or a person calls it."""

import re
from datetime import datetime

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
        self._known = {(each.station, names.key(each.name)): each for each in session.scalars(select(Camera))}

    def get(self, station: str, name: str | None) -> Camera:
        """Added if it is new."""
        if (camera := self._known.get(key := (station, names.key(name or "")))) is None:
            camera = self._known[key] = Camera(station=station, name=name if key[1] else "")
            self._session.add(camera)
            self._session.flush()
        return camera

    def has(self, station: str, name: str) -> bool:
        return (station, names.key(name)) in self._known

    def station_of(self, station: str, camera: str) -> str:
        """The station that a person named, or else the only one that can be meant."""
        having = {at for at, name in self._known if name == names.key(camera)} if camera else set()
        everyone = {at for at, _ in self._known}
        everyone |= set(self._session.scalars(select(Station.name).union(select(Credential.name))))
        if station:
            known = next((each for each in sorted(everyone) if names.key(each) == names.key(station)), None)
            if not known and (having or not re.fullmatch(STATION_NAME, station)):
                raise RefusedError(
                    f"There is no station {station!r}; HQ knows {', '.join(sorted(everyone)) or 'none'}. "
                    "A station is the computer that analyses the files. A camera's location goes under `place`."
                )
            return station if station in everyone else known or station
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
