"""People's pictures leave a station blurred. An admin can ask for one as it was, and that is logged."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from panthoot_cloud.decisions.changes import changing
from panthoot_cloud.errors import NotFoundError
from panthoot_cloud.store import Store
from panthoot_cloud.store.tables import Action, Media, Original, Sighting
from panthoot_core.protocol.findings import Observation
from panthoot_core.protocol.messages import OriginalPicture, OriginalRequest
from panthoot_core.vision.boxes import Box


def request_original(store: Store, actor: str, sighting: int) -> Action:
    with changing(store, actor) as change:
        if (found := change.session.get(Sighting, sighting)) is None:
            raise NotFoundError(f"There is no sighting {sighting}.")
        ask_station(change.session, found)
        return change.commit("access", f"requested the original of sighting {sighting} from {found.media.station}")


def ask_station(session: Session, sighting: Sighting) -> None:
    session.merge(Original(sighting_id=sighting.id, answered=False, refusal=None))


def open_requests(session: Session) -> list[tuple[str, OriginalRequest]]:
    """Each with its station."""
    waiting = select(Original.sighting_id).where(~Original.answered)
    query = select(Media.station, Media.id, Sighting.id, Sighting.boxes).join(Media).where(Sighting.id.in_(waiting))
    requests = []
    for station, media, sighting, boxes in session.execute(query):
        t, *box, score = max(boxes, key=lambda row: row[3] * row[4] * row[5])
        seen = Observation(t, Box(*box), score)
        requests.append((station, OriginalRequest(sighting=sighting, media=media, seen=seen)))
    return requests


def store_original(session: Session, station: str, picture: OriginalPicture) -> None:
    """One that nobody asked of this station is dropped."""
    asked = select(Original).join(Sighting).join(Media).where(Sighting.id == picture.sighting)
    if original := session.scalar(asked.where(Media.id == picture.media, Media.station == station)):
        original.jpeg, original.refusal, original.answered = picture.jpeg or original.jpeg, picture.refusal, True
