"""What a person can do to the catalogue. Each action is one logged transaction."""

import unicodedata
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager

from sqlalchemy import select

from panthoot_cloud.individuals.changes import CatalogueError, Change, NotFoundError, load_faces, load_sightings
from panthoot_cloud.individuals.portraits import Portrait
from panthoot_cloud.ingest import register_space
from panthoot_cloud.store import Store
from panthoot_cloud.store.tables import Action, Embedding, Face, Individual
from panthoot_core import vectors
from panthoot_core.species.taxonomy import GREAT_APE, Taxon

DEFAULT_SPECIES = "chimpanzee"
MAX_NAME_LENGTH = 100


class Catalogue:
    def __init__(self, store: Store, actor: str) -> None:
        self._store = store
        self._actor = actor

    def enrol(self, portraits: Sequence[tuple[str, Portrait]], species: str) -> Action:
        """Add named photos to the gallery, with any individuals that are new. A photo counts once."""
        with self._changing() as change:
            known = {
                i.name.casefold(): i for i in change.session.scalars(select(Individual).where(~Individual.retired))
            }
            added = 0
            for name, portrait in portraits:
                key = _clean(name).casefold()
                individual = known[key] = known.get(key) or _new_individual(change, name, species)
                if individual.species != species:
                    raise CatalogueError(
                        f"{individual.name} is in the catalogue as {individual.species}, not {species}."
                    )
                face = _face_of(change, portrait, species)
                if face.individual_id not in (None, individual.id):
                    other = change.session.get_one(Individual, face.individual_id).name
                    raise CatalogueError(
                        f"{portrait.source} is given as {name}, but the same photo is enrolled as {other}."
                    )
                if face.individual_id is None:
                    _confirm(change, [face], individual)
                    added += 1
            return change.commit("enrol", f"enrolled {added} new face(s)")

    def confirm(self, faces: Collection[int], individual: int) -> Action:
        with self._changing() as change:
            _confirm(change, _faces(change, faces), who := _individual(change, individual))
            return change.commit("confirm", f"confirmed {len(faces)} face(s) as {who.name}")

    def reject(self, faces: Collection[int], individual: int) -> Action:
        """ "Not this individual": it is never suggested for these faces again."""
        with self._changing() as change:
            who = _individual(change, individual)
            for face in _faces(change, faces):
                change.set_face(face, rejected=sorted({*(face.rejected or ()), who.id}), decided_by=self._actor)
                if face.individual_id == who.id:
                    change.set_face(face, verdict=None, individual_id=None)
            return change.commit("reject", f"{len(faces)} face(s) are not {who.name}")

    def mark_unidentifiable(self, faces: Collection[int]) -> Action:
        with self._changing() as change:
            for face in _faces(change, faces):
                change.set_face(face, verdict="unidentifiable", individual_id=None, decided_by=self._actor)
            return change.commit("unidentifiable", f"{len(faces)} face(s) are unidentifiable")

    def name(self, faces: Collection[int], name: str, species: str | None = None) -> Action:
        """Make a new individual of these faces, such as a discovered group."""
        with self._changing() as change:
            chosen = _faces(change, faces)
            labels = {species} if species else {f.species for f in chosen} - {GREAT_APE.name}
            if len(labels) != 1:
                raise CatalogueError("The labels of these faces do not settle their species. Give it too.")
            _confirm(change, chosen, who := _new_individual(change, name, labels.pop()))
            return change.commit("name", f"named {len(faces)} face(s) {who.name}")

    def rename(self, individual: int, name: str) -> Action:
        with self._changing() as change:
            who = _individual(change, individual)
            summary = f"renamed {who.name} to {_clean(name)}"
            change.set_individual(who, name=_clean(name))
            return change.commit("rename", summary)

    def merge(self, individual: int, into: int) -> Action:
        with self._changing() as change:
            gone, kept = _individual(change, individual), _individual(change, into)
            if gone is kept or gone.species != kept.species:
                raise CatalogueError("Only two different individuals of one species can be merged.")
            for face in change.session.scalars(select(Face).where(Face.rejected.is_not(None))).all():
                if gone.id in (rejected := set(face.rejected or ())):
                    change.set_face(face, rejected=sorted(rejected - {gone.id} | {kept.id}))
            both = change.session.scalars(select(Face).where(Face.individual_id.in_([gone.id, kept.id]))).all()
            _confirm(change, [face for face in both if face.individual_id == gone.id or face.rejected], kept)
            change.set_individual(gone, retired=True)
            return change.commit("merge", f"merged {gone.name} into {kept.name}")

    def split(self, individual: int, faces: Collection[int], name: str) -> Action:
        """Move some of an individual's faces to a new one."""
        with self._changing() as change:
            who = _individual(change, individual)
            own = set(change.session.scalars(select(Face.id).filter_by(individual_id=who.id)))
            if not set(faces) < own:
                raise CatalogueError(
                    f"To split {who.name}, choose some, but not all, of the faces confirmed as {who.name}."
                )
            _confirm(change, _faces(change, faces), new := _new_individual(change, name, who.species))
            return change.commit("split", f"split {len(faces)} face(s) from {who.name} as {new.name}")

    def correct(self, sightings: Collection[int], taxon: Taxon) -> Action:
        """Say which animal these are. Refining learns from it, and never changes it."""
        with self._changing() as change:
            found = load_sightings(change.session, sightings)
            if missing := set(sightings) - {sighting.id for sighting in found}:
                raise NotFoundError(f"There is no sighting {min(missing)}.")
            for sighting in found:
                change.set_sighting(
                    sighting,
                    label=_clean(taxon.name),
                    lineage=list(taxon.lineage),
                    corrected_by=self._actor,
                    stage=None,
                    stage_score=None,
                )
            return change.commit("correct", f"labelled {len(sightings)} sighting(s) {taxon.name}")

    def undo(self, action: int | None = None) -> Action:
        """Take back an action: by default, this person's latest."""
        with self._changing() as change:
            standing = select(Action).where(~Action.undone, Action.kind != "undo").order_by(Action.id.desc())
            chosen = standing.filter_by(actor=self._actor) if action is None else standing.filter_by(id=action)
            if (undone := change.session.scalar(chosen.limit(1))) is None:
                raise NotFoundError("There is no such action to undo.")
            change.revert(undone)
            return change.commit("undo", f"undid action {undone.id}: {undone.summary}")

    @contextmanager
    def _changing(self) -> Iterator[Change]:
        with self._store.writing() as session:
            yield Change(session, self._actor)


def _confirm(change: Change, faces: Sequence[Face], individual: Individual) -> None:
    """A person's word outranks the machine's species label, and their own earlier "not this one"."""
    for face in faces:
        change.set_face(
            face,
            verdict="confirmed",
            individual_id=individual.id,
            species=individual.species,
            rejected=[other for other in face.rejected or () if other != individual.id] or None,
            decided_by=change.actor,
        )


def _new_individual(change: Change, name: str, species: str) -> Individual:
    """It starts retired, which is what undoing its creation goes back to."""
    change.session.add(individual := Individual(name=_clean(name), species=species, retired=True))
    change.session.flush()
    change.set_individual(individual, retired=False)
    return individual


def _face_of(change: Change, portrait: Portrait, species: str) -> Face:
    """The face made of this photo before, or a new one. It starts withdrawn, for the same reason."""
    scene = f"photo/{portrait.digest}"
    face = change.session.scalar(select(Face).filter_by(scene=scene))
    if face is None:
        register_space(change.session, portrait.space, len(portrait.vector))
        face = Face(
            face_track=0,
            scene=scene,
            boxes=[],
            encounter=portrait.encounter,
            pixels=portrait.pixels,
            jpeg=portrait.jpeg,
            species=species,
            verdict="withdrawn",
            embeddings=[Embedding(space=portrait.space, vector=vectors.pack(portrait.vector))],
        )
        change.session.add(face)
    return face


def _faces(change: Change, ids: Collection[int]) -> list[Face]:
    if not ids:
        raise CatalogueError("Choose at least one face.")
    faces = [face for face in load_faces(change.session, set(ids)) if face.verdict != "withdrawn"]
    if missing := set(ids) - {face.id for face in faces}:
        raise NotFoundError(f"There is no face {min(missing)}.")
    return faces


def _individual(change: Change, number: int) -> Individual:
    individual = change.session.get(Individual, number)
    if individual is None or individual.retired:
        raise NotFoundError(f"There is no individual {number}.")
    return individual


def _clean(name: str) -> str:
    """Composed and single-spaced, so that a name typed on two systems is one name."""
    cleaned = " ".join(unicodedata.normalize("NFC", name).split())
    if not 0 < len(cleaned) <= MAX_NAME_LENGTH or any(unicodedata.category(c) in ("Cc", "Cs") for c in cleaned):
        raise CatalogueError(f"A name needs 1 to {MAX_NAME_LENGTH} printable characters.")
    return cleaned
