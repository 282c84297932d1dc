"""What has become of the imports."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sqlalchemy import func, select
from sqlalchemy.orm import Session, undefer

from panthoot_cloud.store.tables import History, HistoryEntry
from panthoot_cloud.store.tables.history import IS_UNUSED

_STANDING = select(History).where(~History.retired).order_by(History.id.desc())
_UNUSED = select(HistoryEntry).where(IS_UNUSED, HistoryEntry.history_id.in_(select(History.id).where(~History.retired)))


class Progress(NamedTuple):
    history: History
    unused: int
    """Entries that wait for their file, or differ from what a person decided at HQ."""


def all_imports(session: Session) -> list[Progress]:
    unused = select(func.count()).select_from(HistoryEntry).where(IS_UNUSED)
    return [
        Progress(each, session.scalars(unused.filter_by(history_id=each.id)).one())
        for each in session.scalars(_STANDING).all()
    ]


def unused_entries(session: Session, history: int, offset: int, limit: int) -> Sequence[HistoryEntry]:
    page = _UNUSED.filter_by(history_id=history).order_by(HistoryEntry.id).offset(offset).limit(limit)
    return session.scalars(page).all()


def waiting_originals(session: Session) -> Iterator[tuple[HistoryEntry, bool]]:
    """Entries of packages whose files HQ lacks, latest import first, each with whether it has any of their event."""
    begun = select(HistoryEntry.history_id, HistoryEntry.event).where(HistoryEntry.media_id.is_not(None)).distinct()
    events = {tuple(row) for row in session.execute(begun.where(HistoryEntry.event.is_not(None)))}
    waiting = _UNUSED.where(HistoryEntry.media_id.is_(None)).order_by(HistoryEntry.history_id.desc(), HistoryEntry.id)
    for entry in session.scalars(waiting.options(undefer(HistoryEntry.original)).execution_options(yield_per=1000)):
        if entry.original:
            yield entry, (entry.history_id, entry.event) in events
