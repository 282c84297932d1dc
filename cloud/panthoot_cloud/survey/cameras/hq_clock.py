"""Taking back what HQ held against files while its own clock was slow, as after a start without a network."""

import threading
import time
from datetime import timedelta

from sqlalchemy import bindparam, select, update

from panthoot_cloud.background import keep_doing
from panthoot_cloud.store import Store
from panthoot_cloud.store.tables import Media, Station, now
from panthoot_cloud.store.tables.survey import Listed
from panthoot_cloud.survey.cameras.clocks import AHEAD
from panthoot_cloud.survey.cameras.placement import place_anew

POLL_SECONDS = 1.0

LEAP = timedelta(hours=1)
"""HQ's clock has been set, if it gains this much between two looks."""


class HqClockCheck:
    """Time that HQ saw pass excuses nothing, so a camera whose clock is ahead stays flagged."""

    def __init__(self, store: Store) -> None:
        """Before any station is heard: all the time since each last was may be an error of the clock."""
        self._store = store
        self._started = self._looked = now()
        self._ticks = time.monotonic()
        self._gained = timedelta()
        self._is_due = True
        with store.reading() as session:
            self._heard = dict(session.execute(select(Station.name, Station.heard_at)).all())

    def run(self, stop: threading.Event) -> None:
        keep_doing(self.look, POLL_SECONDS, stop)

    def look(self) -> None:
        at, ticks = now(), time.monotonic()
        if (gained := at - self._looked - timedelta(seconds=ticks - self._ticks)) > LEAP:
            self._gained += gained
            self._is_due = True
        self._looked, self._ticks = at, ticks
        if self._is_due:
            self._mend()
            self._is_due = False

    def _mend(self) -> None:
        at, arrivals = now(), []
        columns = select(Media.id, Media.station, Media.captured_at, Media.received_at)
        with self._store.reading() as session:
            untimed = session.execute(columns.where(Media.taken_at.is_(None), Media.captured_at <= at + AHEAD)).all()
            passed_over = session.scalars(
                select(Media.id).join(Listed, Listed.media_id == Media.id).where(Media.shift.is_(None))
            ).all()
        for file, station, captured, received in untimed:
            unseen = self._gained + max(self._started - self._heard.get(station, received), timedelta())
            if captured and received + AHEAD < captured <= received + unseen + AHEAD:
                arrivals.append({"file": file, "at": min(received + unseen, at)})
        if untimed or passed_over:
            with self._store.writing() as session:
                if arrivals:
                    arrival = update(Media).where(Media.id == bindparam("file")).values(received_at=bindparam("at"))
                    session.connection().execute(arrival, arrivals)
                place_anew(session, {*passed_over, *(file.id for file in untimed)})
