"""People's pictures leave a station blurred. An admin can ask for one as it was, and that is logged."""

from typing import Literal

from sqlalchemy import select
from sqlalchemy.orm import Session

from panthoot_cloud.errors import NotFoundError
from panthoot_cloud.store.tables import Media, Original, Sighting
from panthoot_cloud.store.tables.sightings import clearest_of
from panthoot_core.protocol.messages import OriginalPicture, OriginalRequest

RequestState = Literal["requested", "arrived", "refused"]


def ask_station(session: Session, sighting: Sighting) -> None:
    session.merge(Original(sighting_id=sighting.id, answered=False, refusal=None))


def request_for(session: Session, sighting: int) -> Original | None:
    return session.get(Original, sighting)


def state_of_request(request: Original) -> RequestState:
    return "requested" if not request.answered else "refused" if request.refusal else "arrived"


def arrived_original(session: Session, sighting: int) -> bytes:
    if (jpeg := session.scalar(select(Original.jpeg).filter_by(sighting_id=sighting))) is None:
        raise NotFoundError("The original has not been asked for, or has not arrived yet.")
    return jpeg


def ask_for_face(session: Session, sighting: Sighting) -> None:
    """A picture that has already come is searched without asking again."""
    request = session.get(Original, sighting.id) or Original(sighting_id=sighting.id)
    request.wants_face, request.answered, request.refusal = True, request.jpeg is not None, None
    session.add(request)


def open_requests(session: Session) -> list[tuple[str, OriginalRequest]]:
    """Each with its station."""
    waiting = select(Original.sighting_id).where(~Original.answered)
    query = select(Media.station, Media.id, Sighting.id, Sighting.boxes).join(Media).where(Sighting.id.in_(waiting))
    requests = []
    for station, media, sighting, boxes in session.execute(query):
        requests.append((station, OriginalRequest(sighting=sighting, media=media, seen=clearest_of(boxes))))
    return requests


def store_original(session: Session, station: str, picture: OriginalPicture) -> None:
    """One that nobody asked of this station is dropped."""
    asked = select(Original).join(Sighting).join(Media).where(Sighting.id == picture.sighting)
    if original := session.scalar(asked.where(Media.id == picture.media, Media.station == station)):
        original.jpeg, original.refusal, original.answered = picture.jpeg or original.jpeg, picture.refusal, True
