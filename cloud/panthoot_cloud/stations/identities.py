"""Which station a message is from. Its key decides that; its name only says where it is answered."""

from typing import NamedTuple

from sqlalchemy import select
from sqlalchemy.orm import Session

from panthoot_cloud.stations.renaming import rename_station
from panthoot_cloud.store import Store
from panthoot_cloud.store.tables import Credential, Station, now
from panthoot_core.protocol.identity import Sender, told_apart


class Origin(NamedTuple):
    address: str
    """The name in its topic, or in its parcel."""
    sender: Sender | None
    by_stick: bool = False
    """Then it has passed no broker, and so has shown no password."""


def revoked(session: Session) -> set[str]:
    return set(session.scalars(select(Credential.name).filter_by(password_hash=None)))


def known_station(session: Session, origin: Origin) -> Station | None:
    """One without a key is taken at its word."""
    address, sender, _ = origin
    return session.scalar(select(Station).filter_by(key=sender.key)) if sender else session.get(Station, address)


def objection(session: Session, origin: Origin) -> str | None:
    """Why nothing is taken from there, if so."""
    address, sender, by_stick = origin
    gone, own, holder = revoked(session), known_station(session, origin), session.get(Station, address)
    is_readmitted = own and own.address != address and _has_account(session, address)
    if address in gone or (own and own.name in gone and not is_readmitted):
        return "it is revoked"
    if by_stick and holder and holder.key:
        if sender is None:
            return "its parcel is not signed, though this station has a key. Export it again, which loses nothing"
        if not own and sender.key != holder.former_key and _has_account(session, address):
            return f"another computer signed its parcel. If that one replaces {address}, use `hq add-station --renew`"
    return None


def identify(session: Session, origin: Origin) -> Station:
    """Adds the station if it is new, and renames it if it has another name."""
    (address, sender, by_stick), station = origin, known_station(session, origin)
    if station is None:
        station = _newcomer(session, address, sender, by_stick=by_stick) if sender else _add(session, address)
    elif sender and sender.renames > station.renames:
        station.address, station.renames = address, sender.renames
        if session.get(Station, address) is None:
            rename_station(session, station, address)
    station.heard_at = now()
    session.flush()
    return station


def hand_over(store: Store, name: str, key: bytes) -> None:
    """For HQ's own station, whose name stays its own if it has to make a new key."""
    with store.writing() as session:
        if (holder := session.get(Station, name)) and not session.scalar(select(Station).filter_by(key=key)):
            holder.key = None


def _newcomer(session: Session, address: str, sender: Sender, *, by_stick: bool) -> Station:
    station = session.get(Station, address) or _from_before_its_key(session, address, sender) or _add(session, address)
    if (present := station.key) and sender.key == station.former_key:
        if by_stick:  # the last of a computer that has been replaced
            return station
        station.key = station.former_key = None  # it was not replaced after all: two computers have its password
        session.flush()
        _add(session, told_apart(address, present), key=present, address=address, renames=station.renames)
    elif present and not by_stick and _has_account(session, address):  # a new computer, with the old one's password
        station.former_key = present
    elif present:
        station = _add(session, told_apart(address, sender.key))
    station.key, station.address, station.renames = sender.key, address, sender.renames
    return station


def _from_before_its_key(session: Session, address: str, sender: Sender) -> Station | None:
    """Nothing proves its claim, so it holds only for a station that has neither a key nor a password."""
    earlier = session.get(Station, sender.formerly) if sender.formerly else None
    if earlier is None or earlier.key or _has_account(session, earlier.name):
        return None
    rename_station(session, earlier, address)
    return earlier


def _add(session: Session, name: str, **fields: object) -> Station:
    session.add(station := Station(name=name, heard_at=now(), status={}, refused=0, **fields))
    return station


def _has_account(session: Session, name: str) -> bool:
    return bool((credential := session.get(Credential, name)) and credential.password_hash)
