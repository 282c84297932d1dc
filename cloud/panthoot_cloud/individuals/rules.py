"""What must hold of the catalogue after any change, and what follows from one."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from itertools import combinations

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from panthoot_cloud import names
from panthoot_cloud.errors import RefusedError
from panthoot_cloud.individuals.ages import days_of
from panthoot_cloud.sightings.relabelling import follow_label, species_of
from panthoot_cloud.store import state_of
from panthoot_cloud.store.batches import in_batches, load
from panthoot_cloud.store.tables import Face, Individual, Match, Sighting
from panthoot_core.species.taxonomy import ape_species


def settle_catalogue(
    session: Session, individuals: Sequence[Individual], faces: Sequence[Face], sightings: Sequence[Sighting]
) -> None:
    """Given the rows that changed."""
    _require_distinct_names(session, individuals)
    for individual in individuals:
        _require_possible_life(session, individual)
    _require_one_face_a_frame(session, faces)
    touched = {*sightings, *load(session, Sighting, {face.sighting_id for face in faces if face.sighting_id})}
    _require_one_body_a_frame(session, touched)
    for sighting in touched:
        _require_agreement(sighting)
        _require_agreement_with_name(session, sighting)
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


def _require_possible_life(session: Session, who: Individual) -> None:
    if who.retired:
        return
    if who.born and who.died and days_of(who.died)[1] < days_of(who.born)[0]:
        raise RefusedError(f"{who.name} cannot have died in {who.died}, before being born in {who.born}.")
    if who.sex == "male" and session.scalar(select(Individual.id).filter_by(mother_id=who.id, retired=False).limit(1)):
        raise RefusedError(f"{who.name} cannot be both a mother and a male.")
    line = [who]
    while line[-1].mother_id is not None:
        if (mother := session.get_one(Individual, line[-1].mother_id)) in line:
            raise RefusedError(f"{mother.name} cannot be among her own ancestors.")
        line.append(mother)
    for mother in line[1:2]:
        if mother.sex == "male" or mother.species != who.species:
            raise RefusedError(f"The mother of {who.name} must be a female {who.species}, and {mother.name} is not.")
        if who.born and mother.born and days_of(who.born)[1] <= days_of(mother.born)[1]:
            raise RefusedError(f"{who.name} cannot have been born before the mother, {mother.name}.")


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


def _require_one_body_a_frame(session: Session, changed: Collection[Sighting]) -> None:
    """A stored path has gaps, so two bodies are together for as long as both paths last."""
    for files in in_batches({sighting.media_id for sighting in changed}):
        named = select(Sighting.media_id).where(Sighting.media_id.in_(files), Sighting.named_by.is_not(None))
        together = defaultdict(list)
        for sighting in session.scalars(select(Sighting).where(Sighting.media_id.in_(named.correlate(None)))):
            if who := sighting.individual_id or (sighting.own_face and sighting.own_face.individual_id):
                together[sighting.media_id, who].append(sighting)
        for one, other in (pair for each in together.values() for pair in combinations(each, 2)):
            if (one.individual_id or other.individual_id) and one.overlaps_in_time(other):
                raise RefusedError(
                    f"Sightings {one.id} and {other.id} are in one frame, so they cannot be one individual."
                )


def _require_agreement_with_name(session: Session, sighting: Sighting) -> None:
    if sighting.individual_id is None:
        return
    who, own = session.get_one(Individual, sighting.individual_id), sighting.own_face
    if sighting.is_private:
        raise RefusedError(f"Sighting {sighting.id} is hidden as a person, so it cannot be named.")
    if own and own.individual_id not in (None, who.id):
        other = session.get_one(Individual, own.individual_id).name
        raise RefusedError(
            f"Sighting {sighting.id} would be {other} by its face and {who.name} by its body. Take one name away first."
        )
    if sighting.correction is None or species_of(sighting.correction) != who.species:
        raise RefusedError(
            f"Sighting {sighting.id} is named {who.name}, a {who.species}, so it cannot be anything else. "
            "Take that name away first."
        )


def _require_agreement(sighting: Sighting) -> None:
    if sighting.is_private and any(face.individual_id for face in sighting.faces):
        raise RefusedError(f"Sighting {sighting.id} is hidden as a person, so its face cannot be named.")
    own = sighting.own_face
    if own and own.individual_id and sighting.correction and ape_species(sighting.correction) != own.species:
        raise RefusedError(
            f"Sighting {sighting.id} has a face confirmed as a {own.species}, so it cannot be {sighting.label}. "
            "Reject that name first."
        )
