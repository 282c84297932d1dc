"""What must hold of the catalogue after any change, and what follows from one."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import combinations

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from panthoot_cloud import names
from panthoot_cloud.errors import RefusedError
from panthoot_cloud.sightings.relabelling import follow_label
from panthoot_cloud.store import state_of
from panthoot_cloud.store.batches import in_batches, load
from panthoot_cloud.store.tables import Face, Individual, Match, Sighting
from panthoot_core.species.taxonomy import ape_species


def settle_catalogue(
    session: Session, individuals: Sequence[Individual], faces: Sequence[Face], sightings: Sequence[Sighting]
) -> None:
    """Given the rows that changed."""
    _require_distinct_names(session, individuals)
    _require_one_face_a_frame(session, faces)
    for sighting in {*sightings, *load(session, Sighting, {face.sighting_id for face in faces if face.sighting_id})}:
        _require_agreement(sighting)
        follow_label(session, sighting)
    session.flush()

    # A stale match may stand for a moment, but not one that this change has just contradicted.
    if retired := [individual.id for individual in individuals if individual.retired]:
        session.execute(delete(Match).where(Match.individual_id.in_(retired)))
    relabelled = [face for sighting in sightings for face in sighting.faces]
    for scenes in in_batches({face.scene for face in (*faces, *relabelled)}):
        session.execute(delete(Match).where(Match.face_id.in_(select(Face.id).where(Face.scene.in_(scenes)))))
    if faces or relabelled or retired:
        state_of(session).catalogue_version += 1
    if sightings:
        state_of(session).labels_version += 1


def _require_distinct_names(session: Session, changed: Sequence[Individual]) -> None:
    if named := [individual.name for individual in changed if not individual.retired]:
        uses = Counter(map(names.key, session.scalars(select(Individual.name).where(~Individual.retired))))
        if twice := next((name for name in named if uses[names.key(name)] > 1), None):
            raise RefusedError(f"There is already an individual named {twice}. Choose that one, or another name.")


def _require_one_face_a_frame(session: Session, changed: Sequence[Face]) -> None:
    together = defaultdict(list)
    for scenes in in_batches({face.scene for face in changed if face.individual_id}):
        for face in session.scalars(select(Face).where(Face.scene.in_(scenes))):
            if face.individual_id:
                together[face.scene, face.individual_id].append(face)
    for faces in together.values():
        for one, other in combinations(faces, 2):
            if one.times & other.times:
                raise RefusedError(f"Faces {one.id} and {other.id} are in one frame, so they cannot be one individual.")


def _require_agreement(sighting: Sighting) -> None:
    if sighting.is_private and any(face.individual_id for face in sighting.faces):
        raise RefusedError(f"Sighting {sighting.id} is hidden as a person, so its face cannot be named.")
    own = sighting.own_face
    if own and own.individual_id and sighting.correction and ape_species(sighting.correction) != own.species:
        raise RefusedError(
            f"Sighting {sighting.id} has a face confirmed as a {own.species}, so it cannot be {sighting.label}. "
            "Reject that name first."
        )
