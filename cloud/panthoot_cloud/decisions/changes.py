"""One change by a person: it remembers what it overwrites, keeps the rules, is logged, and can be undone."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session, undefer

from panthoot_cloud.alerts.occurrences import note_intruders
from panthoot_cloud.decisions.conflicts import account_of, actions_since, present_precondition
from panthoot_cloud.errors import DoubtError, ForbiddenError, NotFoundError, RefusedError, StaleError
from panthoot_cloud.individuals.rules import settle_catalogue
from panthoot_cloud.sightings.removal import remove_sighting
from panthoot_cloud.store import AnyRow, Store
from panthoot_cloud.store.batches import load
from panthoot_cloud.store.tables import (
    Action,
    Correction,
    Deployment,
    EmptyFile,
    Face,
    History,
    Individual,
    Media,
    Sighting,
    Spot,
    Table,
    Watch,
    now,
)
from panthoot_cloud.store.tables.base import columns_of
from panthoot_cloud.store.tables.decisions import FaceDecisions, MediaDecisions, SightingDecisions
from panthoot_cloud.store.tables.sightings import BY_HAND
from panthoot_cloud.store.tables.species import Region
from panthoot_cloud.survey.cameras.deployments import settle_deployments
from panthoot_cloud.survey.cameras.placement import settle_corrections
from panthoot_cloud.survey.repeats.spots import settle_spots

REMEMBERED: dict[type[Table], tuple[str, ...]] = {
    Individual: tuple(name for name in columns_of(Individual) if name not in ("id", "species")),
    EmptyFile: ("checked", "checked_by"),
    Face: (*columns_of(FaceDecisions), "species"),
    Sighting: (*columns_of(SightingDecisions), "label", "lineage", "stage", "stage_score"),
    Media: columns_of(MediaDecisions),
    Deployment: ("retired",),
    Correction: ("retired",),
    History: ("retired",),
    Region: ("name",),
    Spot: ("held",),
    Watch: ("individual_id",),
}

FINAL = ("undo", "access", "account")
"""The kinds of action that cannot be taken back."""

_STANDING = select(Action).where(~Action.undone, Action.kind.not_in(FINAL)).order_by(Action.id.desc())

_Rows = dict[type[Table], dict[Any, dict[str, Any]]]


class Change:
    def __init__(self, session: Session, actor: str) -> None:
        self.session = session
        self.actor = actor
        self._precondition = present_precondition()
        self._relied_on: _Rows = {table: {} for table in REMEMBERED}
        self._before: _Rows = {table: {} for table in REMEMBERED}
        self._doubts: list[str] = []

    def rely_on(self, row: Table) -> None:
        """The change is stale if its caller has not seen this row as it is. Setting a row relies on it too."""
        self._relied_on[type(row)].setdefault(row, {field: getattr(row, field) for field in REMEMBERED[type(row)]})

    def doubt(self, sentence: str) -> None:
        """Why this may be a slip. A page asks its user first, and the log tells of it."""
        self._doubts.append(sentence)

    def set(self, row: Table, **values: object) -> None:
        self.rely_on(row)
        self._before[type(row)][row] = self._relied_on[type(row)][row]
        for field, value in values.items():
            setattr(row, field, value)

    def add[Row: Table](self, row: Row) -> Row:
        """A row that is given retired, which is what undoing its creation goes back to."""
        self.session.add(row)
        self.set(row, retired=False)
        return row

    def commit(self, kind: str, summary: str, part_of: int | None = None) -> Action:
        """Check the rules, bring all that follows from the change up to date, and log it.

        One that is part of an earlier action tells nothing new, and so raises no alert.
        """
        session, changed = self.session, {table: list(rows) for table, rows in self._before.items()}
        session.flush()
        if unseen := self.unseen():
            raise StaleError(account_of(unseen), unseen[-1].id)
        settle_catalogue(session, changed[Individual], changed[Face], changed[Sighting])
        if part_of is None:
            note_intruders(session, [sighting.id for sighting in changed[Sighting]], now())
        settle_deployments(session, changed[Deployment])
        settle_corrections(session, changed[Correction])
        settle_spots(session, changed[Spot])
        if doubts := " ".join(self._doubts):
            if self._precondition.ask:
                raise DoubtError(doubts)
            summary = f"{summary}. {doubts}"

        before = _by_id(self._before)
        mentioned = {
            individual
            for face, was in self._before[Face].items()
            for individual in (
                face.individual_id,
                was["individual_id"],
                *(face.rejected or ()),
                *(was["rejected"] or ()),
            )
        }
        for table, field in ((Sighting, "individual_id"), (Individual, "mother_id")):
            mentioned |= {
                each for row, was in self._before[table].items() for each in (getattr(row, field), was[field])
            }
        before["mentions"] = sorted(str(individual) for individual in mentioned if individual is not None)
        session.add(action := Action(kind=kind, summary=summary, actor=self.actor, before=before, part_of=part_of))
        for sighting in changed[Sighting]:
            if sighting.labelled_by == BY_HAND and not sighting.is_judged:  # adding it has been undone
                remove_sighting(session, sighting)
        session.flush()
        return action

    def unseen(self) -> list[AnyRow]:
        """What was done to the rows that it relies on, since its caller last looked."""
        seen = self._precondition.seen
        return [] if seen is None else actions_since(self.session, seen, _by_id(self._relied_on))


@contextmanager
def changing(store: Store, actor: str) -> Iterator[Change]:
    with store.writing() as session:
        change = Change(session, actor)
        try:
            yield change
        except (StaleError, DoubtError):
            raise
        except RefusedError as refusal:
            if unseen := change.unseen():  # most likely the cause
                raise type(refusal)(f"{account_of(unseen)} {refusal}") from refusal
            raise


def undo(store: Store, actor: str, action: int | None = None, *, is_admin: bool = True) -> Action:
    """Restore what an action overwrote, unless a later one builds on it. By default, this person's latest."""
    with changing(store, actor) as change:
        session, hidden = change.session, []
        chosen = _STANDING.filter_by(actor=actor, part_of=None) if action is None else _STANDING.filter_by(id=action)
        if (undone := session.scalar(chosen.limit(1))) is None:
            raise NotFoundError("There is no such action to undo.")
        undone = session.get_one(Action, undone.part_of or undone.id)
        if undone.before.get(Deployment.__tablename__) and not is_admin:
            raise ForbiddenError("Only an admin can undo a change of deployments.")
        for part in _parts(session, undone):
            changed = load(session, Sighting, map(int, part.before.get(Sighting.__tablename__, ())))
            hidden += [sighting for sighting in changed if sighting.is_private]
            for table in REMEMBERED:
                before = part.before.get(table.__tablename__, {})
                row: Any
                for row in load(session, table, map(table.__table__.c.id.type.python_type, before)):
                    change.set(row, **before[str(row.id)])
            part.undone = True
        if not (is_admin or undone.actor == actor or all(sighting.is_private for sighting in hidden)):
            raise ForbiddenError(f"That would show a person again, so only {undone.actor} or an admin can undo it.")
        return change.commit("undo", f"undid action {undone.id}: {undone.summary}")


def _parts(session: Session, whole: Action) -> list[Action]:
    """With the action itself, the latest first."""
    since = _STANDING.options(undefer(Action.before)).where(Action.id >= whole.id)
    parts = list(session.scalars(since.where((Action.id == whole.id) | (Action.part_of == whole.id))))
    for later in session.scalars(since):
        if later not in parts and any(part.id < later.id and _entangled(part.before, later.before) for part in parts):
            raise RefusedError(
                f"Action {later.id} ({later.actor} {later.summary}) builds on this one. Undo that first."
            )
    return parts


def _by_id(rows: _Rows) -> dict[str, Any]:
    return {table.__tablename__: {str(row.id): was for row, was in each.items()} for table, each in rows.items()}


def _entangled(earlier: dict[str, Any], later: dict[str, Any]) -> bool:
    """They changed the same row, or one changed an individual that the other relied on."""
    names = [table.__tablename__ for table in REMEMBERED]
    return bool(
        any(earlier.get(name, {}).keys() & later.get(name, {}).keys() for name in names)
        or earlier["individuals"].keys() & set(later["mentions"])
        or later["individuals"].keys() & set(earlier["mentions"])
    )
