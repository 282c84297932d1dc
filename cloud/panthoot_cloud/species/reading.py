"""What refining reads from the store."""

from collections import defaultdict
from functools import cache

from sqlalchemy import func, select, union_all
from sqlalchemy.orm import Session

from panthoot_cloud.individuals.galleries import catalogued_apes
from panthoot_cloud.reclassification.apes import BY_FACE
from panthoot_cloud.reclassification.detections import Labelled
from panthoot_cloud.species.fits import Site, Stored
from panthoot_cloud.species.labelled_examples import teachers
from panthoot_cloud.species.region import ELSEWHERE, survey_regions
from panthoot_cloud.store import state_of
from panthoot_cloud.store.tables import Face, Individual, Match, Media, Sighting
from panthoot_core.inference.models import Models
from panthoot_core.species.regions import foreign_to
from panthoot_core.species.taxonomy import ANIMAL, APE_TAXA, Guess, Taxon, only_ape
from panthoot_core.vision.vectors import unpack

MAX_SIGHTINGS = 200_000
"""The latest are refitted, with all that people judged. Older ones keep the labels that they have."""

_NAMED = select(Face.sighting_id).where(Face.verdict == "confirmed", Face.is_own, Face.sighting_id.is_not(None))
_JUDGED = select(Sighting.id).where(Sighting.corrected_by.is_not(None)), _NAMED


def answers_version(session: Session) -> object:
    state = state_of(session)
    return state.catalogue_version, state.labels_version


def sightings_version(session: Session) -> object:
    """It changes with all else that refining reads."""
    named = select(func.count(), func.sum(Match.individual_id)).where(Match.individual_id.is_not(None))
    return latest_sighting(session), tuple(session.execute(named).one())


def latest_sighting(session: Session) -> int:
    return session.scalar(select(func.max(Sighting.id))) or 0


def read_answers(session: Session) -> dict[int, Taxon]:
    """By sighting. Naming an individual answers for its species."""
    query = select(Sighting.id, Sighting.label, Sighting.lineage).where(Sighting.id.in_(union_all(*_JUDGED)))
    rows = session.connection().execute(query.order_by(Sighting.id.desc()))
    return {sighting: Taxon(label, tuple(lineage)) for sighting, label, lineage in rows}


def only_named(session: Session) -> set[int]:
    """The sightings whose face a person named, and whose label nobody gave."""
    return set(session.scalars(select(Sighting.id).where(Sighting.id.in_(_NAMED), Sighting.corrected_by.is_(None))))


def read_site(session: Session, models: Models | None) -> Site:
    apes = [APE_TAXA[species] for species in catalogued_apes(session)]
    regions = survey_regions(session) if models is None or models.site.is_open else frozenset()
    return Site(
        frozenset() if ELSEWHERE in regions else foreign_to(regions),
        frozenset(ape.lineage for ape in apes),
        (models and only_ape(models.site.taxa)) or only_ape(apes),
    )


def read_sightings(session: Session, models: Models | None) -> list[Stored]:
    """Those of each embedder, which its name and its vectors' length tell."""
    latest = select(Sighting.id).order_by(Sighting.id.desc()).offset(MAX_SIGHTINGS).limit(1)
    is_due = Sighting.id.in_(
        union_all(*_JUDGED, select(Sighting.id).where(Sighting.id > (session.scalar(latest) or 0)))
    )
    first = Sighting.first_label, Sighting.first_lineage, Sighting.label_score, Sighting.top_five
    present = Sighting.label, Sighting.lineage, Sighting.stage, Sighting.private
    face = Face.species, Face.verdict, Match.decision, Individual.species.label("matched")
    query = select(Sighting.id, Media.species_space, Sighting.species_vector, *first, *present, *face)
    query = query.select_from(Sighting).join(Media)
    query = query.outerjoin(Face, (Face.sighting_id == Sighting.id) & Face.is_own)
    query = query.outerjoin(Match).outerjoin(Individual, Individual.id == Match.individual_id)
    query = query.where(is_due, ~Sighting.held, Sighting.kind == "animal", Sighting.species_vector.is_not(None))

    by_space, taxon = defaultdict[tuple[str | None, int], Stored](Stored), cache(Taxon)
    for row in session.connection().execute(query.order_by(Sighting.id).execution_options(yield_per=1000)):
        top_five = [Guess(taxon(name, tuple(lineage)), score) for (name, lineage), score in row.top_five]
        label = Labelled(taxon(row.first_label, tuple(row.first_lineage)), row.label_score, top_five)
        stored = by_space[row.species_space, len(row.species_vector)]
        at = stored.add(row.id, label, unpack(row.species_vector))
        if row.stage:
            stored.refined[at] = taxon(row.label, tuple(row.lineage)), row.stage
        if row.species:
            is_awaiting_its_match = row.stage == BY_FACE and not (row.decision or row.verdict)
            stored.matched[at] = row.species if is_awaiting_its_match else row.matched
        if row.private or (row.private is None and label.taxon.is_human):
            stored.hidden.add(at)

    entry = models.species_embedder.entry if models else None
    for (space, _), stored in by_space.items():
        stored.is_earlier = entry is not None and space != entry.fingerprint
    if entry and (own := by_space.get((entry.fingerprint, entry.dimensions))):
        for sighting, vector in teachers(session, entry.fingerprint):
            own.guests.add(own.add(sighting, Labelled(ANIMAL, 0.0), vector))
    return list(by_space.values())
