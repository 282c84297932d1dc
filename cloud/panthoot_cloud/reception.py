"""Taking in stations' messages, from the broker or from a stick. Each is stored or set aside, and then answered."""

import logging
import re
from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import delete, select
from sqlalchemy.exc import OperationalError
from sqlalchemy.orm import Session

from panthoot_cloud.ingest import Ingestion, require_small_jpeg
from panthoot_cloud.originals import store_original
from panthoot_cloud.rollouts import assignment_for
from panthoot_cloud.store import Store, state_of
from panthoot_cloud.store.tables import Credential, Refusal, Station, now
from panthoot_core.messages import (
    BadMessageError,
    Holdings,
    Message,
    OriginalPicture,
    PictureMessage,
    Receipt,
    Report,
    StationStatus,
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


class Letter(NamedTuple):
    station: str
    channel: str
    payload: bytes


Opened = tuple[Letter, Message | BadMessageError]
Answer = tuple[str, Message]


def receive(store: Store, letters: Sequence[Letter]) -> list[Answer]:
    """The answers, each with its station, once all is committed."""
    opened = [(letter, _open(letter)) for letter in letters if re.fullmatch(STATION_NAME, letter.station)]
    return _store_apart(store, opened) if opened else []


def holdings(session: Session) -> Holdings:
    state = state_of(session)
    return Holdings(epoch=state.epoch, earlier=state.earlier_epochs)


def revoked(session: Session) -> set[str]:
    return set(session.scalars(select(Credential.name).filter_by(password_hash=None)))


def _open(letter: Letter) -> Message | BadMessageError:
    try:
        if letter.channel not in STORED:
            raise BadMessageError("HQ stores nothing of this channel")
        message = STORED[letter.channel].decode(letter.payload)
        if isinstance(message, PictureMessage | OriginalPicture) and message.jpeg is not None:
            require_small_jpeg(message.jpeg)
    except BadMessageError as error:
        return error
    return message


def _store_apart(store: Store, opened: list[Opened]) -> list[Answer]:
    """A batch that fails is halved until the message at fault stands alone."""
    try:
        with store.writing() as session:
            return _store(session, opened)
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


def _store(session: Session, opened: list[Opened]) -> list[Answer]:
    state, gone = state_of(session), revoked(session)
    opened = [(letter, message) for letter, message in opened if letter.station not in gone]
    stations = {name: _heard(session, name) for name in {letter.station for letter, _ in opened}}
    ingestion = Ingestion(session, {each.media for _, each in opened if isinstance(each, Report | PictureMessage)})
    answers: list[Answer] = []
    refused = {}
    for letter, message in opened:
        station, refusal = letter.station, None
        match message:
            case StationStatus():
                stations[station].status = message.model_dump(mode="json")
                answers += [(station, assignment_for(session, station)), (station, holdings(session))]
                continue
            case Report():
                ingestion.store_report(station, message)
            case PictureMessage():
                ingestion.store_picture(station, message)
            case OriginalPicture():
                store_original(session, station, message)
            case _:
                refusal = refused[station] = _set_aside(session, stations[station], letter, str(message))
        receipt = Receipt(message=message_id(letter.payload), refusal=refusal, epoch=state.epoch, change=state.changes)
        answers.append((station, receipt))
    ingestion.finish()
    for station, cause in refused.items():
        log.warning("Refused a message from %s: %s", station, cause)
        latest = select(Refusal.id).filter_by(station=station).order_by(Refusal.id.desc()).limit(REFUSALS_KEPT)
        session.execute(delete(Refusal).filter_by(station=station).where(Refusal.id.not_in(latest)))
    return answers


def _heard(session: Session, name: str) -> Station:
    session.add(station := session.get(Station, name) or Station(name=name, status={}, refused=0))
    station.heard_at = now()
    return station


def _set_aside(session: Session, station: Station, letter: Letter, cause: str) -> str:
    cause = "".join(filter(str.isprintable, cause[:1000]))
    channel = letter.channel if letter.channel in STORED else "other"
    station.refused += 1
    session.add(
        Refusal(station=station.name, channel=channel, cause=cause, payload=letter.payload[:REFUSED_BYTES_KEPT])
    )
    return cause
