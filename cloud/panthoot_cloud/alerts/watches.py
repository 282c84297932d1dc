"""The species and individuals that people asked to be told of."""

from sqlalchemy import delete, func, select
from sqlalchemy.orm import Session

from panthoot_cloud.errors import NotFoundError
from panthoot_cloud.individuals.profiles import get_individual
from panthoot_cloud.store import Store
from panthoot_cloud.store.tables import Individual, Sighting, Watch
from panthoot_core.species.taxonomy import Lineage, Taxon


def all_watches(session: Session) -> list[tuple[Watch, str]]:
    """Each with the name of what it watches."""
    query = select(Watch, Individual.name).outerjoin(Individual).where(Watch.label.is_not(None) | ~Individual.retired)
    return [(watch, watch.label or name) for watch, name in session.execute(query.order_by(Watch.id))]


def watch_species(store: Store, taxon: Taxon) -> str:
    """Gives its name."""
    with store.writing() as session:
        _add(session, taxon.name, taxon.lineage, None)
    return taxon.name


def watch_individual(store: Store, individual: int) -> str:
    """Gives its name."""
    with store.writing() as session:
        who = get_individual(session, individual)
        _add(session, None, (), who.id)
        return who.name


def end_watch(store: Store, watch: int) -> None:
    with store.writing() as session:
        if not session.scalar(delete(Watch).filter_by(id=watch).returning(Watch.id)):
            raise NotFoundError(f"There is no watch {watch}.")


def _add(session: Session, label: str | None, lineage: Lineage, individual: int | None) -> None:
    """It counts from the next sighting on."""
    if not session.scalar(select(Watch.id).filter_by(label=label, individual_id=individual)):
        latest = session.scalar(select(func.max(Sighting.id))) or 0
        session.add(Watch(label=label, lineage=list(lineage), individual_id=individual, after=latest))
