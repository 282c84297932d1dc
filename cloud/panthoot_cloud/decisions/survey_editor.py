"""What a person can say of cameras, by form or by table. Either all rows count or none does."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import NamedTuple

from sqlalchemy import select
from sqlalchemy.orm import Session

from panthoot_cloud import names
from panthoot_cloud.decisions.changes import Change, changing
from panthoot_cloud.errors import NotFoundError, RefusedError
from panthoot_cloud.names import counted
from panthoot_cloud.store import Store
from panthoot_cloud.store.tables import Action, Camera, Correction, Deployment, Spot
from panthoot_cloud.survey.cameras.correction_scope import list_files, needs_list
from panthoot_cloud.survey.cameras.lookup import Cameras
from panthoot_cloud.survey.cameras.placement import PlacementChange, place_nested, settle_corrections
from panthoot_cloud.survey.repeats.spots import end_spots
from panthoot_cloud.survey.sheets import descriptions
from panthoot_cloud.survey.sheets.columns import Sheet, at_row
from panthoot_cloud.survey.sheets.correction_reader import CorrectionReader
from panthoot_cloud.survey.sheets.dates import DateOrder
from panthoot_cloud.survey.sheets.deployment_reader import DeploymentReader

NAMED_AT_MOST = 20
NOTES_AT_MOST = 300


class EditResult(NamedTuple):
    summary: str
    notes: list[str]
    action: Action | None
    """None for a dry run."""


class _DryRunError(Exception):
    """Rolls the transaction back."""


class SurveyEditor:
    def __init__(self, store: Store, actor: str, *, dry_run: bool = False) -> None:
        """A dry run does all that the real one does, and then keeps none of it."""
        self._store = store
        self._actor = actor
        self._dry_run = dry_run

    def deploy(
        self,
        sheet: Sheet,
        order: DateOrder | None = None,
        *,
        utm_zone: str | None = None,
        station: str | None = None,
        replacing: int | None = None,
    ) -> EditResult:
        """A table's row replaces its camera's deployment of the same start, so a table can be imported again."""
        with self._changing() as change:
            if replacing is not None:
                change.set(_standing(change, replacing), retired=True)
            summary, notes, _ = add_deployments(change, sheet, order, utm_zone, station)
            return self._commit(change, "deploy", ("saved", "would save"), summary, notes)

    def remove_deployment(self, deployment: int) -> Action:
        with changing(self._store, self._actor) as change:
            change.set(gone := _standing(change, deployment), retired=True)
            return change.commit("deploy", f"removed the deployment of {gone.camera.title} from {gone.start:%Y-%m-%d}")

    def correct(self, sheet: Sheet, order: DateOrder | None = None) -> EditResult:
        with self._changing() as change:
            session, reaches = change.session, []
            reader = CorrectionReader(session, sheet, cameras := Cameras(session), order)
            moves: dict[str, PlacementChange] = {}
            made: list[Correction] = []
            placed = 0
            for where, cells in sheet.rows:
                with at_row(where):
                    correction, like = reader.read(cells)
                    correction.is_listed, spared = not correction.media_id and needs_list(correction, like), 0
                    if correction.is_listed:  # from the files as the rows above leave them
                        _note(moves, settle_corrections(session, made[placed:]))
                        placed = len(made)
                        session.add(correction)
                        session.flush()
                        spared = list_files(session, cameras, correction, like)
                made.append(change.add(correction))
                reaches += [] if correction.media_id else [descriptions.of_reach(correction, spared)]
            _note(moves, settle_corrections(session, made[placed:]))

            how = f": {made[0].effect}" if len(made) == 1 else f" by {len(made)} rules"
            summary = "; ".join([counted(len(moves), "file") + how, *_ignoring(sheet.ignored(["notes"]))])
            notes = [*descriptions.of_moves(moves.values(), Cameras(session)), *dict.fromkeys(reaches)]
            return self._commit(change, "reclock", ("corrected", "would correct"), summary, notes)

    def remove_correction(self, correction: int) -> Action:
        with changing(self._store, self._actor) as change:
            if gone := change.session.get(Correction, correction):
                change.rely_on(gone)
            if gone is None or gone.retired:
                raise NotFoundError(f"There is no correction {correction}.")
            change.set(gone, retired=True)
            return change.commit("reclock", f"removed the correction {gone.effect}")

    def hold(self, spot: int, *, held: bool) -> Action:
        with changing(self._store, self._actor) as change:
            if (found := change.session.get(Spot, spot)) is None:
                raise NotFoundError(f"There is no spot {spot}.")
            change.set(found, held=held)
            return change.commit("hold", f"{'held back' if held else 'released'} the repeats at {found.camera.title}")

    @contextmanager
    def _changing(self) -> Iterator[Change]:
        with suppress(_DryRunError), changing(self._store, self._actor) as change:
            yield change
            if self._dry_run:
                raise _DryRunError

    def _commit(self, change: Change, kind: str, verbs: tuple[str, str], what: str, notes: list[str]) -> EditResult:
        """The verbs are for the real run and for the dry one."""
        action = change.commit(kind, f"{verbs[self._dry_run]} {what}")
        notes = notes[:NOTES_AT_MOST] + ["And so on."] * (len(notes) > NOTES_AT_MOST)
        return EditResult(action.summary, notes, None if self._dry_run else action)


def add_deployments(
    change: Change, sheet: Sheet, order: DateOrder | None, utm_zone: str | None = None, station: str | None = None
) -> EditResult:
    session, made = change.session, []
    reader = DeploymentReader(sheet, cameras := Cameras(session), order, utm_zone, station)
    standing = {
        (each.camera_id, each.start): each for each in session.scalars(select(Deployment).where(~Deployment.retired))
    }
    places = {names.key(each.place): each.place for each in standing.values()}
    for where, cells in sheet.rows:
        with at_row(where):
            new = reader.read(cells)
        if old := standing.pop((new.camera_id, new.start), None):
            if sheet.is_form:
                raise RefusedError(
                    f"Camera {old.camera.title} already has a deployment "
                    f"from {descriptions.as_typed(old.start)}, "
                    f"at {old.place}. Edit that one, or give another start."
                )
            change.set(old, retired=True)
            reader.keep_unsaid(old, new)
        new.place = places.setdefault(names.key(new.place), new.place)
        made.append((change.add(new), old))

    used = {new.camera_id: cameras.by_id[new.camera_id] for new, _ in made}
    moves = place_nested(session, used.values())
    end_spots(session, used)
    notes = ["The column Station gives the place."] * reader.station_is_place
    notes += [
        *descriptions.of_moves(moves, cameras),
        *(descriptions.of_deployment(*each) for each in made[: NOTES_AT_MOST + 1]),
    ]
    replaced = sum(old is not None for _, old in made)
    saved = counted(len(made), "deployment") + (f", {replaced} in place of an earlier one" if replaced else "")
    summary = "; ".join([saved, *_ignoring(reader.ignored), *_unheard(session, list(used))])
    return EditResult(summary, notes, None)


def _note(moves: dict[str, PlacementChange], later: Sequence[PlacementChange]) -> None:
    for move in later:
        moves[move.file] = move._replace(before=moves.get(move.file, move).before)


def _ignoring(ignored: Sequence[str]) -> list[str]:
    return [f"ignoring {' and '.join(ignored)}"] if ignored else []


def _unheard(session: Session, cameras: Sequence[int]) -> list[str]:
    """Their names may be misspelt."""
    unheard = select(Camera.name).where(Camera.id.in_(cameras), Camera.heard_at.is_(None)).order_by(Camera.name)
    named = ", ".join(session.scalars(unheard.limit(NAMED_AT_MOST)))
    return [f"no file has come yet from {named}"] if named else []


def _standing(change: Change, deployment: int) -> Deployment:
    if found := change.session.get(Deployment, deployment):
        change.rely_on(found)
    if found is None or found.retired:
        raise NotFoundError(f"There is no deployment {deployment}. It may just have been changed.")
    return found
