"""One change to the catalogue: it remembers what it overwrites, keeps the catalogue's rules, and can be undone."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import combinations
from typing import Any, TypeVar

from sqlalchemy import delete, select
from sqlalchemy.orm import Session, selectinload, undefer

from panthoot_cloud.species.relabelling import follow_label
from panthoot_cloud.store import state_of
from panthoot_cloud.store.tables import Action, Face, Individual, Match, Sighting
from panthoot_core.errors import PanthootError

FACE_FIELDS = ("verdict", "individual_id", "rejected", "decided_by", "species")
INDIVIDUAL_FIELDS = ("name", "retired")
SIGHTING_FIELDS = ("label", "lineage", "corrected_by", "stage", "stage_score")

_IDS_PER_QUERY = 5000

Row = TypeVar("Row")


class CatalogueError(PanthootError):
    """The change is refused, and nothing of it is stored."""


class NotFoundError(CatalogueError):
    pass


class Change:
    def __init__(self, session: Session, actor: str) -> None:
        self.session = session
        self.actor = actor
        self._faces: dict[Face, dict[str, Any]] = {}
        self._individuals: dict[Individual, dict[str, Any]] = {}
        self._sightings: dict[Sighting, dict[str, Any]] = {}

    def set_face(self, face: Face, **values: object) -> None:
        _overwrite(face, values, self._faces, FACE_FIELDS)

    def set_individual(self, individual: Individual, **values: object) -> None:
        _overwrite(individual, values, self._individuals, INDIVIDUAL_FIELDS)

    def set_sighting(self, sighting: Sighting, **values: object) -> None:
        _overwrite(sighting, values, self._sightings, SIGHTING_FIELDS)
        follow_label(self.session, sighting)

    def commit(self, kind: str, summary: str) -> Action:
        """Check the rules, log the change and mark every match as stale."""
        self.session.flush()
        self._require_distinct_names()
        self._require_one_face_a_frame()
        retired = [individual.id for individual in self._individuals if individual.retired]
        # A stale match may stand for a moment, but not one that this change has just contradicted.
        self.session.execute(delete(Match).where(Match.individual_id.in_(retired)))
        for scenes in in_batches({face.scene for face in self._faces}):
            self.session.execute(delete(Match).where(Match.face_id.in_(select(Face.id).where(Face.scene.in_(scenes)))))
        state_of(self.session).catalogue_version += 1

        mentioned = {
            individual
            for face, before in self._faces.items()
            for individual in (
                face.individual_id,
                before["individual_id"],
                *(face.rejected or ()),
                *(before["rejected"] or ()),
            )
        }
        before = {
            "faces": {str(face.id): values for face, values in self._faces.items()},
            "individuals": {str(individual.id): values for individual, values in self._individuals.items()},
            "sightings": {str(sighting.id): values for sighting, values in self._sightings.items()},
            "mentions": sorted(str(individual) for individual in mentioned if individual is not None),
        }
        self.session.add(action := Action(kind=kind, summary=summary, actor=self.actor, before=before))
        self.session.flush()
        return action

    def revert(self, action: Action) -> None:
        """Restore what an action overwrote, unless a later one builds on it."""
        standing = select(Action).options(undefer(Action.before)).where(~Action.undone, Action.kind != "undo")
        for later in self.session.scalars(standing.where(Action.id > action.id).order_by(Action.id.desc())):
            if _entangled(action.before, later.before):
                raise CatalogueError(f"Action {later.id} ({later.summary}) builds on this one. Undo that first.")
        for number, values in action.before["individuals"].items():
            self.set_individual(self.session.get_one(Individual, int(number)), **values)
        for face in load_faces(self.session, map(int, action.before["faces"])):
            self.set_face(face, **action.before["faces"][str(face.id)])
        for sighting in load_sightings(self.session, map(int, action.before["sightings"])):
            self.set_sighting(sighting, **action.before["sightings"][str(sighting.id)])
        action.undone = True

    def _require_distinct_names(self) -> None:
        named = [individual for individual in self._individuals if not individual.retired]
        everyone = self.session.scalars(select(Individual).where(~Individual.retired)).all() if named else []
        for individual in named:
            if any(
                other is not individual and other.name.casefold() == individual.name.casefold() for other in everyone
            ):
                raise CatalogueError(
                    f"There is already an individual named {individual.name}. Merge the two, or choose another name."
                )

    def _require_one_face_a_frame(self) -> None:
        together = defaultdict(list)
        for scenes in in_batches({face.scene for face in self._faces if face.individual_id}):
            for face in self.session.scalars(
                select(Face).where(Face.scene.in_(scenes), Face.individual_id.is_not(None))
            ):
                together[face.scene, face.individual_id].append(face)
        for faces in together.values():
            for one, other in combinations(faces, 2):
                if one.times & other.times:
                    raise CatalogueError(
                        f"Faces {one.id} and {other.id} are in one frame, so they cannot be one individual."
                    )


def load_faces(session: Session, ids: Iterable[int]) -> list[Face]:
    """Those of these faces that exist."""
    return [face for batch in in_batches(ids) for face in session.scalars(select(Face).where(Face.id.in_(batch)))]


def load_sightings(session: Session, ids: Iterable[int]) -> list[Sighting]:
    query = select(Sighting).options(selectinload(Sighting.faces))
    return [each for batch in in_batches(ids) for each in session.scalars(query.where(Sighting.id.in_(batch)))]


def in_batches(keys: Iterable[Any]) -> Iterator[list[Any]]:
    """A database takes only so many values in one query."""
    keys = sorted(keys)
    return (keys[start : start + _IDS_PER_QUERY] for start in range(0, len(keys), _IDS_PER_QUERY))


def _overwrite(row: Row, values: dict[str, object], before: dict[Row, dict[str, Any]], fields: tuple[str, ...]) -> None:
    before.setdefault(row, {field: getattr(row, field) for field in fields})
    for field, value in values.items():
        setattr(row, field, value)


def _entangled(earlier: dict[str, Any], later: dict[str, Any]) -> bool:
    """They changed the same face or sighting, or one changed an individual that the other changed or relied on."""
    return bool(
        earlier["faces"].keys() & later["faces"].keys()
        or earlier["sightings"].keys() & later["sightings"].keys()
        or earlier["individuals"].keys() & {*later["individuals"], *later["mentions"]}
        or later["individuals"].keys() & set(earlier["mentions"])
    )
