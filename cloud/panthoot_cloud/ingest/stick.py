"""HQ's side of a link that is a USB stick. The messages take the same way in as those from the broker."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from panthoot_cloud.history.matcher import HistoryMatcher
from panthoot_cloud.ingest.epochs import holdings, keep_history
from panthoot_cloud.ingest.reception import BATCH, Envelope, receive
from panthoot_cloud.stations.identities import Origin, objection
from panthoot_cloud.store import Store
from panthoot_core.errors import PanthootError
from panthoot_core.protocol.messages import Receipt
from panthoot_core.protocol.stick import (
    ANSWERS,
    FOLDER,
    OUTBOX,
    DamagedParcelError,
    read_parcel,
    signer_of,
    write_parcel,
)
from panthoot_core.runtime.progress import progress
from panthoot_core.settings import STATION_NAME


def import_stick(store: Store, stick: Path) -> dict[str, Counter[str] | str]:
    """By folder, how many messages were stored and refused, or why none was read. The answers go on the stick."""
    parcels = [
        each for each in sorted(stick.glob(f"{FOLDER}/*/{OUTBOX}")) if re.fullmatch(STATION_NAME, each.parent.name)
    ]
    if not parcels:
        raise PanthootError(f"{stick} holds no station's outbox. `panthoot agent export` writes one.")
    keep_history(store)
    outcomes = {parcel.parent.name: _import(store, parcel) for parcel in parcels}
    HistoryMatcher(store).catch_up()
    return outcomes


def _import(store: Store, parcel: Path) -> Counter[str] | str:
    try:
        name, sender = signer_of(parcel) or (parcel.parent.name, None)
    except DamagedParcelError as error:
        return str(error)
    with store.reading() as session:
        if cause := objection(session, origin := Origin(name, sender, by_stick=True)):
            return cause
    write_parcel(parcel.with_name(ANSWERS), _answers(store, parcel, origin, counts := Counter[str]()))
    return counts


def _answers(store: Store, parcel: Path, origin: Origin, counts: Counter[str]) -> Iterator[tuple[str, bytes]]:
    messages = progress(read_parcel(parcel), f"Importing {parcel.parent.name}")
    while envelopes := [
        Envelope(origin.address, *each, by_stick=True, signer=origin.sender) for each in islice(messages, BATCH)
    ]:
        for _, answer in receive(store, envelopes):
            if isinstance(answer, Receipt):
                counts["refused" if answer.refusal else "stored"] += 1
                yield answer.channel, answer.encode()
    with store.reading() as session:
        held = holdings(session)
    yield held.channel, held.encode()
