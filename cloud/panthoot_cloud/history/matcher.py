"""Applying imported entries as their files arrive. Each such step is a part of its import, and is undone with it."""

import threading
from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime
from itertools import batched

from sqlalchemy import func, select
from sqlalchemy.orm import selectinload

from panthoot_cloud.background import keep_doing
from panthoot_cloud.decisions.changes import changing
from panthoot_cloud.errors import RefusedError
from panthoot_cloud.history.applying import apply_entry
from panthoot_cloud.history.matching import is_any_waiting, matches
from panthoot_cloud.names import counted
from panthoot_cloud.store import Store, state_of
from panthoot_cloud.store.batches import in_batches, load
from panthoot_cloud.store.tables import Action, History, HistoryEntry, Media, Sighting
from panthoot_core.runtime.progress import progress

KIND = "history"

POLL_SECONDS = 5.0

FILES_PER_CHANGE = 250
"""Other writers get their turn in between."""

_LAST_UPHEAVAL = select(func.max(Action.id)).where(
    Action.kind.in_([KIND, "reclock", "deploy", "undo"]), Action.part_of.is_(None)
)
"""After these, a file that HQ has had for long may match."""

_WHOLE = selectinload(Media.sightings).selectinload(Sighting.faces), selectinload(Media.empty_file)


class HistoryMatcher:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._upheaval: tuple[int, int | None] | None = None
        self._arrived: datetime | None = None

    def run(self, stop: threading.Event) -> None:
        keep_doing(lambda: self.catch_up(stop), POLL_SECONDS, stop)

    def catch_up(self, stop: threading.Event | None = None) -> None:
        with self._store.snapshot() as session:
            if not is_any_waiting(session):
                return
            upheaval = state_of(session).epoch, session.scalar(_LAST_UPHEAVAL)
            arrived = session.scalar(select(func.max(Media.received_at)))
            is_calm = upheaval == self._upheaval and self._arrived and arrived and arrived >= self._arrived
            files = matches(session, Media.received_at >= self._arrived if is_calm else None)
            by_import = defaultdict(list)
            for ids in in_batches(files):
                found = select(HistoryEntry.history_id, HistoryEntry.at, HistoryEntry.ends_event, HistoryEntry.id)
                for history, at, ends_event, entry in session.execute(found.where(HistoryEntry.id.in_(ids))):
                    by_import[history].append((at, ends_event, entry))
        for history, entries in by_import.items():
            steps = list(batched((entry for _, _, entry in sorted(entries)), FILES_PER_CHANGE))
            for step in progress(steps, "Labelling files"):
                if stop and stop.is_set():
                    return
                self._apply(history, step, files)
        self._upheaval, self._arrived = upheaval, arrived

    def _apply(self, history: int, entries: Sequence[int], files: Mapping[int, str]) -> None:
        """Halves are tried until the entry that breaks one of HQ's rules is found."""
        try:
            self._change(history, entries, files)
        except RefusedError as refusal:
            if half := len(entries) // 2:
                self._apply(history, entries[:half], files)
                self._apply(history, entries[half:], files)
            else:
                with self._store.writing() as session:
                    entry = session.get_one(HistoryEntry, entries[0])
                    entry.media_id, entry.problem = files[entry.id], str(refusal)

    def _change(self, number: int, ids: Sequence[int], files: Mapping[int, str]) -> None:
        with self._store.reading() as session:
            whole = session.get_one(Action, session.get_one(History, number).action_id)
        with changing(self._store, whole.actor) as change:
            session, applied = change.session, 0
            if (history := session.get_one(History, number)).retired:
                return
            entries = {each.id: each for each in load(session, HistoryEntry, ids)}
            wanted = select(Media).where(Media.id.in_([files[each] for each in ids])).options(*_WHOLE)
            media = {each.id: each for each in session.scalars(wanted)}
            for entry in map(entries.__getitem__, ids):
                if entry.media_id is None and (file := media.get(files[entry.id])):
                    entry.media_id = file.id
                    entry.problem = apply_entry(change, entry, file)
                    applied += entry.problem is None
            if applied:
                change.commit(KIND, f"labelled {counted(applied, 'file')} from {history.name}", part_of=whole.id)
