"""HQ's side of a link that is a USB stick. The messages take the same way in as those from the broker."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from panthoot_cloud.reception import BATCH, Letter, holdings, receive, revoked
from panthoot_cloud.store import Store
from panthoot_core.errors import PanthootError
from panthoot_core.messages import Receipt
from panthoot_core.progress import progress
from panthoot_core.settings import STATION_NAME
from panthoot_core.stick import ANSWERS, FOLDER, OUTBOX, read_parcel, write_parcel


def import_stick(store: Store, stick: Path) -> dict[str, Counter[str] | None]:
    """By station, how many messages were stored and refused; None if it is revoked. The answers go on the stick."""
    parcels = [
        each for each in sorted(stick.glob(f"{FOLDER}/*/{OUTBOX}")) if re.fullmatch(STATION_NAME, each.parent.name)
    ]
    if not parcels:
        raise PanthootError(f"{stick} holds no station's outbox. `panthoot agent export` writes one.")
    with store.reading() as session:
        gone = revoked(session)
    outcomes: dict[str, Counter[str] | None] = dict.fromkeys(each.parent.name for each in parcels)
    for parcel in parcels:
        if parcel.parent.name not in gone:
            outcomes[parcel.parent.name] = counts = Counter[str]()
            write_parcel(parcel.with_name(ANSWERS), _answers(store, parcel, counts))
    return outcomes


def _answers(store: Store, parcel: Path, counts: Counter[str]) -> Iterator[tuple[str, bytes]]:
    messages = progress(read_parcel(parcel), f"Importing {parcel.parent.name}")
    while letters := [Letter(parcel.parent.name, *message) for message in islice(messages, BATCH)]:
        for _, answer in receive(store, letters):
            if isinstance(answer, Receipt):
                counts["refused" if answer.refusal else "stored"] += 1
                yield answer.channel, answer.encode()
    with store.reading() as session:
        held = holdings(session)
    yield held.channel, held.encode()
