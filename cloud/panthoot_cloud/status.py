"""HQ in numbers."""

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from panthoot_cloud.sightings.relabelling import NO_APE
from panthoot_cloud.store.tables import Face, Individual, Media, Sighting


def counts(session: Session) -> dict[str, int]:
    queries = {
        "media": select(func.count()).select_from(Media),
        "sightings": select(func.count()).select_from(Sighting),
        "individuals": select(func.count(Individual.id)).where(~Individual.retired),
        "unreadable": select(func.count()).where(Media.status == "unreadable"),
        "confirmed_faces": select(func.count(Face.individual_id)),
        "unreviewed_faces": select(func.count(Face.id)).where(Face.verdict.is_(None), Face.species != NO_APE),
    }
    return {name: session.scalars(query).one() for name, query in queries.items()}
