"""Publishing bundles to stations, and taking them back."""

from collections.abc import Sequence
from pathlib import Path

from sqlalchemy import select
from sqlalchemy.orm import Session

from panthoot_cloud.store import DATABASE_FILE, Store
from panthoot_cloud.store.tables import Rollout, Station
from panthoot_core.bundles.manifest import MANIFEST, Bundle
from panthoot_core.errors import PanthootError
from panthoot_core.inference.installed_bundles import InstalledBundles, gather
from panthoot_core.inference.selection import Selection
from panthoot_core.protocol.messages import Assignment, Chunk, Fetch
from panthoot_core.settings import Settings

PUBLISHED_FOLDER = "published"


class Rollouts:
    """A station's assignment is the latest rollout that includes it and has not been taken back."""

    def __init__(self, store: Store, settings: Settings) -> None:
        self._store = store
        self._folder = settings.data / PUBLISHED_FOLDER
        self._settings = settings

    def publish(self, bundle: Bundle, stations: Sequence[str], actor: str) -> Rollout:
        """To these stations; with none, to all, also future ones, and to HQ itself. HQ keeps its own copy."""
        with self._store.reading() as session:
            _require_known(session, stations)
        manifest = (bundle.folder / MANIFEST).read_bytes()
        gather(self._folder_of(bundle.id), manifest, [], lambda name, _: bundle.folder / name)
        rollout = Rollout(
            bundle=bundle.id, title=bundle.manifest.title, stations=sorted(set(stations)) or None, actor=actor
        )
        with self._store.writing() as session:
            session.add(rollout)
        return rollout

    def withdraw(self, stations: Sequence[str]) -> list[Rollout]:
        """Take back these stations' present rollouts; with none, the latest rollout from all that got it."""
        with self._store.writing() as session:
            _require_known(session, stations)
            if not stations:
                if (latest := session.scalar(_STANDING.limit(1))) is None:
                    raise PanthootError("There is nothing to withdraw: no rollout stands.")
                latest.withdrawn = True
                return [latest]
            withdrawn = []
            for station in dict.fromkeys(stations):
                if (present := rollout_for(session, station)) is None:
                    raise PanthootError(f"There is nothing to withdraw from {station}: it uses its own bundle.")
                present.withdrawn_from = [*present.withdrawn_from, station]
                present.withdrawn = present.stations is not None and {*present.stations} <= {*present.withdrawn_from}
                withdrawn.append(present)
            return withdrawn

    def assignments(self) -> dict[str, Assignment]:
        with self._store.reading() as session:
            return {name: assignment_for(session, name) for name in session.scalars(select(Station.name)).all()}

    def selection(self) -> Selection:
        return Selection(self._settings, lambda: self._folder_of(each.bundle) if (each := self.for_hq()) else None)

    def for_hq(self) -> Rollout | None:
        """HQ's own models follow what is published to all.

        Once a station in HQ's data folder has answered that, as under `up`, HQ uses whatever the station does. So an
        install or a rollback there moves both.
        """
        with self._store.reading() as session:
            rollout = rollout_for(session, None)
        return None if _as_assignment(rollout) == InstalledBundles(self._settings).state().answered else rollout

    def chunk(self, station: str, asked: Fetch) -> Chunk | None:
        """A station can read the files of its assigned bundle, and nothing else."""
        with self._store.reading() as session:
            if assignment_for(session, station).bundle != asked.bundle:
                return None
        folder, answer = self._folder_of(asked.bundle), Chunk(**asked.model_dump(exclude={"length"}))
        try:
            if asked.file != MANIFEST and asked.file not in Bundle.read(folder).manifest.files:
                return answer.model_copy(update={"refusal": "the bundle has no such file"})
            with (folder / asked.file).open("rb") as file:
                file.seek(asked.offset)
                return answer.model_copy(update={"content": file.read(asked.length)})
        except (OSError, PanthootError):
            return answer.model_copy(update={"refusal": "HQ has lost its copy; publish the bundle again"})

    def _folder_of(self, bundle: str) -> Path:
        return self._folder / bundle[:16]


_STANDING = select(Rollout).where(~Rollout.withdrawn).order_by(Rollout.id.desc())


def rollout_for(session: Session, station: str | None) -> Rollout | None:
    """Without a station, the latest that went to all."""
    for rollout in session.scalars(_STANDING).all():
        if (rollout.stations is None or station in rollout.stations) and station not in rollout.withdrawn_from:
            return rollout
    return None


def assignment_for(session: Session, station: str) -> Assignment:
    return _as_assignment(rollout_for(session, station))


def kept_by_hq(settings: Settings) -> str | None:
    """The title of the published bundle that an HQ on this machine uses, whatever is installed."""
    if not settings.database and not (settings.data / DATABASE_FILE).exists():
        return None
    with Store.open(settings) as store:
        return rollout.title if (rollout := Rollouts(store, settings).for_hq()) else None


def _as_assignment(rollout: Rollout | None) -> Assignment:
    return Assignment(rollout=rollout.id, bundle=rollout.bundle) if rollout else Assignment()


def _require_known(session: Session, stations: Sequence[str]) -> None:
    known = sorted(session.scalars(select(Station.name)))
    if unknown := set(stations) - set(known):
        raise PanthootError(f"HQ has never heard from {min(unknown)!r}. It knows: {', '.join(known) or 'no station'}.")
