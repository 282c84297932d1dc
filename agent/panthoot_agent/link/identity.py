"""A station's key, name and count of runs. They lie outside its database, so that they outlast it."""

import json
import logging
import secrets
import time
from contextlib import nullcontext, suppress
from dataclasses import asdict, replace
from pathlib import Path

from panthoot_agent.ledger import LEDGER_FILE, Ledger
from panthoot_agent.ledger.database import DamagedLedgerError
from panthoot_core.durable import write_whole
from panthoot_core.errors import PanthootError
from panthoot_core.protocol.identity import KEY_BYTES, Identity
from panthoot_core.runtime.threads import exclusive
from panthoot_core.settings import Settings

log = logging.getLogger(__name__)

KEY_FILE = "station.key"
RUN_FILE = "station.run"


def with_own_name(settings: Settings) -> Settings:
    """Only a name that is really set replaces its last: a forgotten `--config` or a new host name does not."""
    if "station" in settings.model_fields_set:
        return settings
    kept = _read_identity(settings.data)
    return settings.model_copy(update={"station": kept.name if kept else _name_in_ledger(settings) or settings.station})


def own_identity(settings: Settings, *, is_locked: bool = False) -> Identity:
    """Makes or renames it, which takes the station's lock unless the caller holds that."""
    if (kept := _read_identity(settings.data)) and kept.name == settings.station:
        return kept
    with nullcontext() if is_locked else exclusive(settings.data, "station"):
        earlier = kept.name if kept else _name_in_ledger(settings)
        if earlier not in (None, settings.station):
            log.warning("Station %s is now %s. HQ renames it when it next hears from it.", earlier, settings.station)
        if kept:
            identity = replace(kept, name=settings.station, renames=kept.renames + 1)
        else:
            identity = Identity(settings.station, secrets.token_bytes(KEY_BYTES), formerly=earlier)
        fields = asdict(identity) | {"secret": identity.secret.hex()}
        write_whole(settings.data / KEY_FILE, json.dumps(fields).encode(), private=True)
    return identity


def next_run(data: Path) -> int:
    """Higher than every earlier one: by the count where the clock was reset, by the clock where the count was lost."""
    last = 0
    with suppress(FileNotFoundError, ValueError):
        last = int((data / RUN_FILE).read_bytes())
    write_whole(data / RUN_FILE, b"%d" % (run := max(last + 1, time.time_ns() // 10**6)))
    return run


def _read_identity(data: Path) -> Identity | None:
    try:
        fields = json.loads((data / KEY_FILE).read_bytes())
        identity = Identity(**fields | {"secret": bytes.fromhex(fields["secret"])})
        identity.sign()
    except FileNotFoundError:
        return None
    except (ValueError, TypeError, KeyError) as error:
        raise PanthootError(
            f"The station's key {data / KEY_FILE} is damaged. Put a copy back, or delete it to make a new one."
        ) from error
    return identity


def _name_in_ledger(settings: Settings) -> str | None:
    if (path := settings.data / LEDGER_FILE).exists():
        with suppress(DamagedLedgerError), Ledger(path) as ledger:
            return ledger.station()
    return None
