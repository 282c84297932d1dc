"""Going over new sightings, to hold back repeats and to note what is worth an alert."""

import threading
from datetime import datetime, timedelta

from sqlalchemy import select
from sqlalchemy.orm import Session

from panthoot_cloud.alerts.digests import SILENT, due_digests, write_alert, write_digest
from panthoot_cloud.alerts.occurrences import note, note_intruders, unnoted_news
from panthoot_cloud.background import keep_doing
from panthoot_cloud.stations.identities import revoked
from panthoot_cloud.store import Store, state_of
from panthoot_cloud.store.tables import Occurrence, Sighting, Station, now
from panthoot_cloud.store.tables.sightings import BY_HAND
from panthoot_cloud.survey.repeats.spots import SEEN, RepeatFinder
from panthoot_core.settings import Settings

POLL_SECONDS = 0.5
SIGHTINGS_PER_STEP = 1000

GRACE = timedelta(minutes=10)
"""After HQ starts, stations have this long to be heard again."""


class SightingMonitor:
    def __init__(self, store: Store, settings: Settings, destinations: list[str]) -> None:
        self._store = store
        self._settings = settings
        self._destinations = destinations
        self._cooldown = timedelta(minutes=settings.alert_cooldown_minutes)
        self._started = now()
        self._repeat_finder, self._spotted_to = RepeatFinder(), (0, 0)
        self._watched_at = -1

    def run(self, stop: threading.Event) -> None:
        keep_doing(lambda: self.look(now()), POLL_SECONDS, stop)

    def look(self, at: datetime) -> None:
        while self._go_over_arrivals(at):
            pass
        self._repeat_finder.look_at_pictures(self._store)
        with self._store.reading() as session:
            changes = state_of(session).changes
            queries = unnoted_news(session, at) if changes != self._watched_at else ()
            watched = [each for each in queries if session.execute(each.limit(1)).first()]
            due = due_digests(session, at, self._cooldown)
            silent = self._silent_stations(session, at)
        if watched or due or silent:
            with self._store.writing() as session:
                for query in watched:
                    note(session, query)
                for station, camera in due:
                    write_digest(session, station, camera, at, self._cooldown, self._destinations)
                for name, heard_at in silent:
                    session.add(Occurrence(subject=SILENT, station=name, camera="", at=at, told_at=at))
                    body = f"HQ last heard from it at {heard_at:%Y-%m-%d %H:%M} UTC."
                    write_alert(session, name, f"Station {name} is silent", body, [], self._destinations)
        self._watched_at = changes

    def _go_over_arrivals(self, at: datetime) -> bool:
        with self._store.reading() as session:
            state = state_of(session)
            since = state.epoch, state.looked_over
            query = (
                SEEN.add_columns(Sighting.labelled_by)
                .where(Sighting.id > state.looked_over)
                .order_by(Sighting.id)
                .limit(SIGHTINGS_PER_STEP)
            )
            if not (arrived := session.connection().execute(query).all()):
                return False
        if since != self._spotted_to:  # the last transaction failed, or a backup was restored
            self._repeat_finder = RepeatFinder()
        with self._store.writing() as session:
            if (state := state_of(session)).epoch != since[0]:
                return True
            self._spotted_to = state.epoch, arrived[-1].id
            self._repeat_finder.hold_repeats(session, arrived)
            detected = (each for each in arrived if each.labelled_by != BY_HAND)  # whoever added the others noted them
            note_intruders(session, [each.id for each in detected if each.kind != "animal"], at)
            state.looked_over = arrived[-1].id
        return len(arrived) == SIGHTINGS_PER_STEP

    def _silent_stations(self, session: Session, at: datetime) -> list[tuple[str, datetime]]:
        """Once for each silence."""
        if at - self._started < GRACE:
            return []
        told = select(Occurrence).filter_by(station=Station.name, camera="", subject=SILENT)
        query = select(Station).where(Station.heard_at < at - timedelta(hours=self._settings.silent_hours))
        stations = session.scalars(query.where(~told.where(Occurrence.told_at > Station.heard_at).exists()))
        # One that has never sent a status has no link to lose: its reports come by stick.
        return [
            (each.name, each.heard_at) for each in stations.all() if each.status and each.name not in revoked(session)
        ]
