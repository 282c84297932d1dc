"""What a person can do to the catalogue. Each action is one logged transaction."""

from collections import Counter
from collections.abc import Collection, Sequence
from datetime import date
from itertools import count
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from panthoot_cloud.decisions import labelling
from panthoot_cloud.decisions.changes import Change, changing
from panthoot_cloud.decisions.profiles import (
    doubt_if_not_alive,
    edit_profile,
    find_individual,
    join_profiles,
    new_individual,
)
from panthoot_cloud.errors import NotFoundError, RefusedError
from panthoot_cloud.individuals.galleries import catalogued_apes
from panthoot_cloud.individuals.portraits import Portrait
from panthoot_cloud.individuals.spaces import register_space
from panthoot_cloud.names import clean, counted, key
from panthoot_cloud.sightings.relabelling import may_be_ape
from panthoot_cloud.store import Store
from panthoot_cloud.store.batches import load
from panthoot_cloud.store.tables import Action, AgeClass, Embedding, Face, Individual, Sex, Sighting, Watch
from panthoot_cloud.survey.sheets.dates import Dates
from panthoot_cloud.survey.sheets.periods import read_period
from panthoot_core.species.taxonomy import APE_TAXA, Taxon, ape_species
from panthoot_core.vision import vectors

DEFAULT_SPECIES = "chimpanzee"


class Catalogue:
    def __init__(self, store: Store, actor: str) -> None:
        self._store = store
        self._actor = actor

    def enrol(self, portraits: Sequence[tuple[str, Portrait]], species: str, looks_like: str | None = None) -> Action:
        """Add named photos to the gallery, with any individuals that are new. A photo counts once."""
        with changing(self._store, self._actor) as change:
            known = {key(i.name): i for i in change.session.scalars(select(Individual).where(~Individual.retired))}
            # The species models take a bonobo for a chimpanzee.
            if looks_like not in (None, species) and {looks_like, species} != {"chimpanzee", "bonobo"}:
                change.doubt(f"That enrols what looks like {looks_like} as {species}.")
            added = 0
            for name, portrait in portraits:
                same = key(clean(name))
                individual = known[same] = known.get(same) or new_individual(change, name, species)
                if individual.species != species:
                    raise RefusedError(f"{individual.name} is in the catalogue as {individual.species}, not {species}.")
                face = _face_of(change, portrait, species)
                if face.individual_id not in (None, individual.id):
                    other = change.session.get_one(Individual, face.individual_id).name
                    raise RefusedError(
                        f"{portrait.source} is given as {name}, but the same photo is enrolled as {other}."
                    )
                if face.individual_id is None:
                    _confirm(change, [face], individual)
                    added += 1
            return change.commit("enrol", f"enrolled {counted(added, 'new face')}")

    def confirm(self, faces: Collection[int], individual: int) -> Action:
        with changing(self._store, self._actor) as change:
            _confirm(change, _faces(change, faces), who := find_individual(change, individual))
            return change.commit("confirm", f"confirmed {counted(len(faces), 'face')} as {who.name}")

    def reject(self, faces: Collection[int], individual: int) -> Action:
        """ "Not this individual": it is never suggested for these faces again."""
        with changing(self._store, self._actor) as change:
            who = find_individual(change, individual)
            for face in _faces(change, faces):
                change.set(face, rejected=sorted({*(face.rejected or ()), who.id}), decided_by=self._actor)
                if face.individual_id == who.id:
                    change.set(face, verdict=None, individual_id=None)
            return change.commit("reject", f"ruled {who.name} out for {counted(len(faces), 'face')}")

    def mark_unidentifiable(self, faces: Collection[int]) -> Action:
        with changing(self._store, self._actor) as change:
            for face in _faces(change, faces):
                change.set(face, verdict="unidentifiable", individual_id=None, decided_by=self._actor)
            return change.commit("unidentifiable", f"marked {counted(len(faces), 'face')} unidentifiable")

    def name(self, faces: Collection[int], name: str | None = None, species: str | None = None) -> Action:
        """Make a new individual of these faces, such as a discovered group. Without a name it gets a number."""
        with changing(self._store, self._actor) as change:
            chosen = _faces(change, faces)
            if name is None:
                taken = {key(each) for each in change.session.scalars(select(Individual.name))}
                name = next(each for number in count(1) if key(each := f"New {number}") not in taken)
            labels = {species} if species else {face.species for face in chosen} & APE_TAXA.keys()
            if len(labels) != 1:
                raise RefusedError("The labels of these faces do not settle their species. Give it too.")
            _confirm(change, chosen, who := new_individual(change, name, labels.pop()))
            return change.commit("name", f"named {counted(len(faces), 'face')} {who.name}")

    def rename(self, individual: int, name: str) -> Action:
        with changing(self._store, self._actor) as change:
            who = find_individual(change, individual)
            summary = f"renamed {who.name} to {clean(name)}"
            change.set(who, name=clean(name))
            return change.commit("rename", summary)

    def describe(
        self,
        individual: int,
        name: str,
        sex: Sex | None,
        age_class: AgeClass | None,
        notes: str,
        since: date | None = None,
    ) -> Action:
        """The age class holds from `since`, or else from today."""
        profile = {"name": clean(name), "sex": sex, "age_class": age_class, "notes": notes.strip()}
        return self._save(individual, profile, since)

    def record_life(
        self,
        individual: int,
        born: str | None = None,
        died: str | None = None,
        *,
        birth_is_estimate: bool = False,
        mother: int | None = None,
        community: str | None = None,
    ) -> Action:
        """The two dates are as people type them."""
        dates = Dates([born or "", died or ""])
        birth, death = read_period(born or "", dates), read_period(died or "", dates)
        life = {
            "born": birth and birth.period,
            "birth_is_estimate": bool(birth and (birth.is_estimate or birth_is_estimate)),
            "died": death and death.period,
            "mother_id": mother,
            "community": clean(community) if community else None,
        }
        return self._save(individual, life)

    def merge(self, individual: int, into: int) -> Action:
        with changing(self._store, self._actor) as change:
            gone, kept = find_individual(change, individual), find_individual(change, into)
            if gone is kept or gone.species != kept.species:
                raise RefusedError("Only two different individuals of one species can be merged.")
            for face in change.session.scalars(select(Face).where(Face.rejected.is_not(None))).all():
                if gone.id in (rejected := set(face.rejected or ())):
                    change.set(face, rejected=sorted(rejected - {gone.id} | {kept.id}))
            both = change.session.scalars(select(Face).where(Face.individual_id.in_([gone.id, kept.id]))).all()
            _confirm(change, [face for face in both if face.individual_id == gone.id or face.rejected], kept)
            for sighting in change.session.scalars(select(Sighting).filter_by(individual_id=gone.id)).all():
                change.set(sighting, individual_id=kept.id)
            join_profiles(change, gone, kept)
            change.set(gone, retired=True)
            watches = change.session.scalars(select(Watch).where(Watch.individual_id.in_([gone.id, kept.id]))).all()
            if [watch.individual_id for watch in watches] == [gone.id]:
                change.set(watches[0], individual_id=kept.id)
            return change.commit("merge", f"merged {gone.name} into {kept.name}")

    def split(self, individual: int, faces: Collection[int], name: str) -> Action:
        """Move some of an individual's faces to a new one."""
        with changing(self._store, self._actor) as change:
            who = find_individual(change, individual)
            chosen = _faces(change, faces)
            own = set(change.session.scalars(select(Face.id).filter_by(individual_id=who.id)))
            if not set(faces) < own:
                raise RefusedError(
                    f"To split {who.name}, choose some, but not all, of the faces confirmed as {who.name}."
                )
            _confirm(change, chosen, new := new_individual(change, name, who.species))
            return change.commit("split", f"split {counted(len(faces), 'face')} from {who.name} as {new.name}")

    def correct(self, sightings: Collection[int], taxon: Taxon) -> Action:
        """Say which animal these are. Refining learns from it, and never changes it."""
        with changing(self._store, self._actor) as change:
            return labelling.correct(change, sightings, taxon)

    def clear(self, sighting: int, taxon: Taxon) -> Action:
        """For admins: nobody is in this sighting after all."""
        with changing(self._store, self._actor) as change:
            return labelling.clear(change, sighting, taxon)

    def _save(self, individual: int, profile: dict[str, Any], since: date | None = None) -> Action:
        with changing(self._store, self._actor) as change:
            was = (who := find_individual(change, individual)).name
            edits = ", ".join(edit_profile(change, who, profile, since))
            return change.commit("describe", f"saved the profile of {was}{edits and ': '}{edits}")


def usual_ape(session: Session) -> str:
    """The species to offer for a new individual."""
    apes = catalogued_apes(session)
    return apes[0] if len(apes) == 1 else DEFAULT_SPECIES


def _confirm(change: Change, faces: Sequence[Face], individual: Individual) -> None:
    """A person's word outranks the machine's species label, and what people said before."""
    labels = {face: face.species for face in faces if face.species in APE_TAXA}
    own = {face.sighting_id: face for face in faces if face.sighting_id and face.is_own}
    doubt_if_not_alive(change, individual, (face.sighting for face in faces if face.sighting))
    for sighting in load(change.session, Sighting, own):
        if sighting.corrected_by and ape_species(sighting.taxon) != individual.species:
            change.set(sighting, corrected_label=None, corrected_lineage=None, corrected_by=None)
            if not may_be_ape(sighting.taxon):
                labels[own[sighting.id]] = sighting.label
    for label, number in Counter(labels.values()).items():
        if label != individual.species:
            change.doubt(f"That relabels {counted(number, 'face')} from {label} to {individual.species}.")
    for face in faces:
        change.set(
            face,
            verdict="confirmed",
            individual_id=individual.id,
            species=individual.species,
            rejected=[other for other in face.rejected or () if other != individual.id] or None,
            decided_by=change.actor,
        )


def _face_of(change: Change, portrait: Portrait, species: str) -> Face:
    """The face made of this photo before, or a new one. It starts withdrawn, which is what undoing goes back to."""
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
        raise RefusedError("Choose at least one face.")
    faces = [face for face in load(change.session, Face, set(ids)) if face.verdict != "withdrawn"]
    if missing := set(ids) - {face.id for face in faces}:
        raise NotFoundError(f"There is no face {min(missing)}.")
    for face in faces:
        change.rely_on(face)
    return faces
