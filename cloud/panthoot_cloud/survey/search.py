"""Finding sightings by where, when, what and who."""

from collections.abc import Sequence
from datetime import date, timedelta

from sqlalchemy import select, tuple_
from sqlalchemy.orm import Session

from panthoot_cloud.individuals.appearances import shows_individual
from panthoot_cloud.sightings.labels import labels_in_use
from panthoot_cloud.species.groups import labels_under
from panthoot_cloud.store.tables import Camera, Sighting
from panthoot_cloud.survey.cameras.deployments import span_of


def find_sightings(
    session: Session,
    *,
    limit: int,
    station: str | None = None,
    camera: int | None = None,
    label: str | None = None,
    individual: int | None = None,
    start: date | None = None,
    end: date | None = None,
    spot: int | None = None,
    bad_clock: bool = False,
    before: int | None = None,
) -> Sequence[int]:
    """Their ids, the latest first: by arrival or, with a `start` or an `end`, by their times."""
    query = select(Sighting.id).where(~Sighting.held if spot is None else Sighting.spot_id == spot)
    if camera is not None:
        query = query.filter_by(camera_id=camera)
    if station:
        query = query.where(Sighting.camera_id.in_(session.scalars(select(Camera.id).filter_by(station=station)).all()))
    if label:
        query = query.where(Sighting.label.in_(labels_under(labels_in_use(session), label)))
    if bad_clock:
        query = query.filter_by(taken_at=None)
    if individual is not None:
        query = query.where(shows_individual(individual))
    if start or end:
        since, until = span_of(start, end)
        if before is not None and (last := session.scalar(select(Sighting.taken_at).filter_by(id=before))):
            until = min(until, last + timedelta(seconds=1))
            query = query.where(tuple_(Sighting.taken_at, Sighting.id) < (last, before))
        query = query.where(Sighting.taken_at >= since, Sighting.taken_at < until).order_by(Sighting.taken_at.desc())
    elif before is not None:
        query = query.where(Sighting.id < before)
    return session.scalars(query.order_by(Sighting.id.desc()).limit(limit)).all()
