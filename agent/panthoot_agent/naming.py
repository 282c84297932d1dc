"""A station keeps its name, since HQ takes a file's pictures and later analyses only from the one that reported it."""

import logging

from panthoot_agent.ledger import LEDGER_FILE, Ledger
from panthoot_core.settings import Settings

log = logging.getLogger(__name__)


def with_own_name(settings: Settings) -> Settings:
    """Only a name that is really set changes it: a forgotten `--config` or a new host name does not."""
    with Ledger(settings.private_data() / LEDGER_FILE) as ledger:
        earlier = ledger.station()
        if earlier and "station" not in settings.model_fields_set:
            return settings.model_copy(update={"station": earlier})
        if earlier != settings.station:
            if earlier:
                log.warning(
                    "Station %s is now %s. What HQ has already stays under the old name.", earlier, settings.station
                )
            ledger.name_station(settings.station)
    return settings
