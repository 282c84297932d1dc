"""What a person can say of cameras, by form or by table. Either all rows count or none does."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from sqlalchemy import select
from sqlalchemy.orm import Session

from panthoot_cloud import names
from panthoot_cloud.changes import changing
from panthoot_cloud.errors import NotFoundError, RefusedError
from panthoot_cloud.names import counted
from panthoot_cloud.store import Store
from panthoot_cloud.store.tables import Action, Camera, Correction, Deployment, Spot
from panthoot_cloud.survey.cameras import Cameras
from panthoot_cloud.survey.cells import DateOrder, Dates
from panthoot_cloud.survey.sheets import Corrections, deployment_from, keep_unsaid
from panthoot_core.tables import Row

NAMED_AT_MOST = 20


class Fieldwork:
    def __init__(self, store: Store, actor: str) -> None:
        self._store = store
        self._actor = actor

    def deploy(self, rows: Sequence[Row], order: DateOrder | None = None, replacing: int | None = None) -> Action:
        """Each replaces its camera's deployment of the same start, so a table can be imported again."""
        dates = Dates(
            (cell for _, cells in rows for name, cell in cells.items() if name.startswith(("start", "end", "down"))),
            order,
        )
        with changing(self._store, self._actor) as change:
            cameras, session, used = Cameras(change.session), change.session, set()
            standing = {
                (each.camera_id, each.start): each
                for each in session.scalars(select(Deployment).where(~Deployment.retired))
            }
            places = {names.key(each.place): each.place for each in standing.values()}
            if replacing is not None:
                change.set(_standing(session, replacing), retired=True)
            for where, cells in rows:
                with _at(where):
                    new = deployment_from(cells, dates, cameras)
                if old := standing.pop((new.camera_id, new.start), None):
                    change.set(old, retired=True)
                    if replacing is None:
                        keep_unsaid(old, new, cells)
                new.place = places.setdefault(names.key(new.place), new.place)
                used.add(change.add(new).camera_id)
            unheard = select(Camera.name).where(Camera.id.in_(used), Camera.heard_at.is_(None)).order_by(Camera.name)
            doubts = ", ".join(session.scalars(unheard.limit(NAMED_AT_MOST)))
            summary = f"saved {counted(len(rows), 'deployment')}"
            return change.commit("deploy", f"{summary}; no file has come yet from {doubts}" if doubts else summary)

    def remove_deployment(self, deployment: int) -> Action:
        with changing(self._store, self._actor) as change:
            change.set(gone := _standing(change.session, deployment), retired=True)
            return change.commit("deploy", f"removed the deployment of {gone.camera.title} from {gone.start:%Y-%m-%d}")

    def correct(self, rows: Sequence[Row], order: DateOrder | None = None) -> Action:
        dates = Dates((cells[name] for _, cells in rows for name in ("from", "until", "shown", "time")), order)
        with changing(self._store, self._actor) as change:
            reader, made = Corrections(change.session, dates), []
            for where, cells in rows:
                with _at(where):
                    made.append(change.add(reader.read(cells)))
            action = change.commit("reclock", f": {made[0].effect}" if len(made) == 1 else f" by {len(made)} rules")
            action.summary = f"corrected {counted(change.files_moved, 'file')}{action.summary}"
            return action

    def remove_correction(self, correction: int) -> Action:
        with changing(self._store, self._actor) as change:
            if (gone := change.session.get(Correction, correction)) is None or gone.retired:
                raise NotFoundError(f"There is no correction {correction}.")
            change.set(gone, retired=True)
            return change.commit("reclock", f"removed the correction {gone.effect}")

    def hold(self, spot: int, *, held: bool) -> Action:
        with changing(self._store, self._actor) as change:
            if (found := change.session.get(Spot, spot)) is None:
                raise NotFoundError(f"There is no spot {spot}.")
            change.set(found, held=held)
            return change.commit("hold", f"{'held back' if held else 'released'} the repeats at {found.camera.title}")


def _standing(session: Session, deployment: int) -> Deployment:
    if (found := session.get(Deployment, deployment)) is None or found.retired:
        raise NotFoundError(f"There is no deployment {deployment}. It may just have been changed.")
    return found


@contextmanager
def _at(where: str) -> Iterator[None]:
    try:
        yield
    except RefusedError as error:
        raise RefusedError(f"{where}: {error} Nothing was changed." if where else str(error)) from error
