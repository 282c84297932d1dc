"""An admin's request for a person's picture without the blur."""

from panthoot_cloud.decisions.changes import changing
from panthoot_cloud.errors import NotFoundError
from panthoot_cloud.privacy.originals import ask_station
from panthoot_cloud.store import Store
from panthoot_cloud.store.tables import Action, Sighting


def request_original(store: Store, actor: str, sighting: int) -> Action:
    with changing(store, actor) as change:
        if (found := change.session.get(Sighting, sighting)) is None:
            raise NotFoundError(f"There is no sighting {sighting}.")
        ask_station(change.session, found)
        return change.commit("access", f"requested the original of sighting {sighting} from {found.media.station}")
