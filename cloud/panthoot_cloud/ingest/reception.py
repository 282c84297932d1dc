"""Taking in stations' messages, from the broker or from a stick. Each is stored or set aside, and then answered."""

import logging
import re
from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import delete, select
from sqlalchemy.exc import OperationalError
from sqlalchemy.orm import Session

from panthoot_cloud.ingest.epochs import holdings, keep_history
from panthoot_cloud.ingest.reports import Ingestion, require_small_jpeg
from panthoot_cloud.privacy.originals import store_original
from panthoot_cloud.stations.identities import Origin, identify, objection
from panthoot_cloud.stations.rollouts import assignment_for
from panthoot_cloud.store import Store, state_of
from panthoot_cloud.store.tables import Refusal, Station
from panthoot_core.protocol.identity import Sender, goes_by
from panthoot_core.protocol.messages import (
    AboutAnalysis,
    BadMessageError,
    Message,
    Move,
    OriginalPicture,
    PictureMessage,
    Receipt,
    Report,
    StationStatus,
    decode_on,
    message_id,
)
from panthoot_core.settings import STATION_NAME

log = logging.getLogger(__name__)

STORED: dict[str, type[Message]] = {
    kind.channel: kind for kind in (Report, PictureMessage, OriginalPicture, StationStatus)
}

BATCH = 200
"""Messages in one transaction, at most."""

REFUSALS_KEPT = 100
REFUSED_BYTES_KEPT = 65_536
"""For each station. The station itself keeps every refused message whole."""


class Envelope(NamedTuple):
    station: str
    """As its topic or its parcel names it."""
    channel: str
    payload: bytes
    by_stick: bool = False
    signer: Sender | None = None
    """Of the parcel that it came in."""


Opened = tuple[Envelope, Message | BadMessageError]
Answer = tuple[str, Message]


def receive(store: Store, envelopes: Sequence[Envelope]) -> list[Answer]:
    """The answers, each with its station, once all is committed."""
    opened = [(envelope, _open(envelope)) for envelope in envelopes if re.fullmatch(STATION_NAME, envelope.station)]
    if not opened:
        return []
    keep_history(store)
    return _store_apart(store, opened)


def _open(envelope: Envelope) -> Message | BadMessageError:
    try:
        if envelope.channel not in STORED:
            raise BadMessageError("HQ stores nothing of this channel")
        message = decode_on(STORED[envelope.channel], envelope.payload)
        if message.sender and not goes_by(message.sender, envelope.station):
            raise BadMessageError("its sender's signature is wrong")
        if isinstance(message, PictureMessage | OriginalPicture) and message.jpeg is not None:
            require_small_jpeg(message.jpeg)
    except BadMessageError as error:
        return error
    return message


def _store_apart(store: Store, opened: list[Opened]) -> list[Answer]:
    """A batch that fails is halved until the message at fault stands alone."""
    try:
        with store.writing() as session:
            answers, state = _store(session, opened), state_of(session)
            state.receipted = state.changes
    except OperationalError:
        raise
    except Exception as error:
        if len(opened) > 1:
            return _store_apart(store, opened[: len(opened) // 2]) + _store_apart(store, opened[len(opened) // 2 :])
        if isinstance(opened[0][1], BadMessageError):
            raise
        if not isinstance(error, BadMessageError):
            log.exception("Cannot store a message from %s", opened[0][0].station)
            error = BadMessageError(f"storing it failed with {type(error).__name__}; HQ's log has more")
        return _store_apart(store, [(opened[0][0], error)])
    store.last_receipt = state.epoch, state.receipted
    return answers


def _store(session: Session, opened: list[Opened]) -> list[Answer]:
    stations = {
        origin: identify(session, origin)
        for origin in dict.fromkeys(_origin(*each) for each in opened)
        if not objection(session, origin)
    }
    state = state_of(session)
    ingestion = Ingestion(session, {each.media for _, each in opened if isinstance(each, AboutAnalysis)})
    answers: list[Answer] = []
    refused = {}
    for envelope, message in opened:
        station, refusal = stations.get(_origin(envelope, message)), None
        if station is None:
            continue
        match message:
            case StationStatus():
                station.status = message.model_dump(mode="json", exclude={"sender": True, "answered": {"sender", "to"}})
                assignment = assignment_for(session, station.name).model_copy(update={"to": station.key})
                answers.append((envelope.station, assignment))
                answers += [(envelope.station, holdings(session))] if message.epoch != state.epoch else []
                continue
            case Report():
                ingestion.store_report(station.name, message)
            case Move():
                ingestion.store_move(station.name, message)
            case PictureMessage():
                ingestion.store_picture(station.name, message)
            case OriginalPicture():
                store_original(session, station.name, message)
            case _:
                refusal = refused[station.name] = _set_aside(session, station, envelope, str(message))
        receipt = Receipt(
            message=message_id(envelope.payload), refusal=refusal, epoch=state.epoch, change=state.changes
        )
        answers.append((envelope.station, receipt))
    ingestion.finish()
    for name, cause in refused.items():
        log.warning("Refused a message from %s: %s", name, cause)
        latest = select(Refusal.id).filter_by(station=name).order_by(Refusal.id.desc()).limit(REFUSALS_KEPT)
        session.execute(delete(Refusal).filter_by(station=name).where(Refusal.id.not_in(latest)))
    return answers


def _origin(envelope: Envelope, message: Message | BadMessageError) -> Origin:
    sender = envelope.signer if envelope.by_stick or isinstance(message, BadMessageError) else message.sender
    return Origin(envelope.station, sender, envelope.by_stick)


def _set_aside(session: Session, station: Station, envelope: Envelope, cause: str) -> str:
    cause = "".join(filter(str.isprintable, cause[:1000]))
    channel = envelope.channel if envelope.channel in STORED else "other"
    station.refused += 1
    session.add(
        Refusal(station=station.name, channel=channel, cause=cause, payload=envelope.payload[:REFUSED_BYTES_KEPT])
    )
    return cause
