"""What visits mean for alerts: a label that lost the vote raises none, and paired cameras raise one between them."""

from datetime import timedelta

from sqlalchemy import ColumnElement, Select, func, select
from sqlalchemy.orm import Session

from panthoot_cloud.store.batches import in_batches
from panthoot_cloud.store.tables import Occurrence, Sighting
from panthoot_cloud.visits.reader import VisitReader
from panthoot_cloud.visits.voting import SURE
from panthoot_core.species.taxonomy import holds

_MAY_LOSE = Sighting.corrected_by.is_(None) & (func.coalesce(Sighting.stage_score, Sighting.label_score) < SURE)
_WITH_FILE = select(Occurrence, Sighting.media_id).join(Sighting, Sighting.id == Occurrence.sighting_id)


def outvoted(session: Session, sightings: Select[int]) -> list[int]:
    """Those of these that their visit takes for another animal."""
    if not (files := set(session.scalars(select(Sighting.media_id).where(Sighting.id.in_(sightings), _MAY_LOSE)))):
        return []
    reader = VisitReader(session)
    runs = {run[0].id: run for run in reader.runs_holding(files).values() if run[1:]}
    return [
        vote.id
        for visit in reader.visits(list(runs.values()))
        for each in visit.observations
        for vote in each.votes
        if vote.taxon != each.taxon and not (vote.taxon.is_animal and holds(vote.taxon.lineage, each.taxon.lineage))
    ]


def gather_visits(session: Session, waiting: ColumnElement[bool], cooldown: timedelta) -> list[int]:
    """Gives what else waits in the visits of these occurrences.

    One whose visit had its alert just before joins that. After the cooldown it is news again, since a clock that is
    stuck would make one visit of everything.
    """
    own = session.execute(_WITH_FILE.where(waiting)).all()
    runs = VisitReader(session).runs_holding({file for _, file in own})
    visit_of = {file.id: run[0].id for run in {run[0].id: run for run in runs.values()}.values() for file in run}
    others = [
        row
        for files in in_batches(visit_of)
        for row in session.execute(_WITH_FILE.where(Sighting.media_id.in_(files), ~waiting).order_by(Occurrence.id))
    ]
    told = {(visit_of[file], each.subject): each for each, file in others if each.alert_id}
    untold = set()
    for each, file in own:
        earlier = told.get((visit_of.get(file, file), each.subject))
        if earlier and earlier.told_at and each.at - earlier.told_at < cooldown:
            each.told_at, each.alert_id = earlier.told_at, earlier.alert_id
        else:
            untold.add(visit_of.get(file))
    session.flush()
    return [each.id for each, file in others if each.told_at is None and visit_of[file] in untold]
