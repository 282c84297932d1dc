"""An admin's request for a person's picture without the blur."""

from panthoot_cloud.decisions.changes import changing
from panthoot_cloud.privacy.originals import ask_station
from panthoot_cloud.sightings.reading import get_sighting
from panthoot_cloud.store import Store
from panthoot_cloud.store.tables import Action


def request_original(store: Store, actor: str, sighting: int) -> Action:
    with changing(store, actor) as change:
        ask_station(change.session, found := get_sighting(change.session, sighting))
        return change.commit("access", f"requested the original of sighting {sighting} from {found.media.station}")
