"""Which sightings are worth an alert. The rule that notes one is asked again until the alert is out."""

from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Integer, Select, cast, delete, false, func, insert, literal, select
from sqlalchemy.orm import Session

from panthoot_cloud.alerts.visits import outvoted
from panthoot_cloud.sightings.labels import labels_in_use
from panthoot_cloud.store import state_of
from panthoot_cloud.store.batches import in_batches
from panthoot_cloud.store.tables import Face, Individual, Match, Media, Occurrence, Sighting, Watch
from panthoot_core.species.taxonomy import PERSON, VEHICLE, Lineage, Taxon, holds

NEWS = timedelta(days=1)
NEWS_SIGHTINGS = 20_000
"""A label or a name may come after its sighting. It raises an alert while that is this fresh, and among the latest."""

Occurrences = Select[*tuple[Any, ...]]


class Subject(NamedTuple):
    name: str
    is_it: ColumnElement[bool]
    """Of a sighting, as it is labelled and named now."""
    watch: int | None = None
    after: int = 0
    is_voted_on: bool = False


def note_intruders(session: Session, sightings: Iterable[int], at: datetime) -> None:
    """Those of these that are people or vehicles, however old they are."""
    for ids in in_batches(sightings):
        for subject in _intruders(labels_in_use(session)):
            note(session, _unnoted(subject, at).where(Sighting.id.in_(ids)))


def unnoted_news(session: Session, at: datetime) -> Iterator[Occurrences]:
    """For each subject, a query of its new occurrences."""
    looked_over = state_of(session).looked_over
    for subject in _subjects(session):
        is_news = Sighting.id.between(max(subject.after, looked_over - NEWS_SIGHTINGS) + 1, looked_over)
        news = _unnoted(subject, at).where(is_news, Media.received_at > at - NEWS)
        lost = outvoted(session, news.with_only_columns(Sighting.id).correlate(None)) if subject.is_voted_on else []
        yield news.where(Sighting.id.not_in(lost))


def note(session: Session, occurrences: Occurrences) -> None:
    columns = ["subject", "watch_id", "station", "camera", "sighting_id", "at"]
    session.execute(insert(Occurrence).from_select(columns, occurrences))


def drop_disproved(session: Session, among: ColumnElement[bool]) -> bool:
    """Forget those that would not be noted now, so that an undo notes them anew. Says whether there were any."""
    stands: ColumnElement[bool] = false()
    for subject in _subjects(session):
        noted = (
            select(Sighting.id).join(Occurrence, Sighting.id == Occurrence.sighting_id).where(among, _is_of(subject))
        )
        lost = outvoted(session, noted.correlate(None)) if subject.is_voted_on else []
        stands |= _is_of(subject) & subject.is_it & Sighting.id.not_in(lost)
    standing = select(Sighting.id).where(Sighting.id == Occurrence.sighting_id, ~Sighting.held, stands)
    disproved = delete(Occurrence).where(among, ~standing.exists()).returning(Occurrence.id)
    return bool(session.scalars(disproved, execution_options={"synchronize_session": False}).all())


def _subjects(session: Session) -> Iterator[Subject]:
    yield from _intruders(lineages := labels_in_use(session))
    watches = select(Watch, Individual.name).outerjoin(Individual).order_by(Watch.id)
    for watch, name in session.execute(watches).all():
        is_it = _is_under(watch, lineages) if watch.label else _is_named(watch)
        yield Subject(watch.label or name, is_it, watch.id, watch.after, is_voted_on=bool(watch.label))


def _intruders(lineages: dict[str, Lineage]) -> list[Subject]:
    humans = [label for label, lineage in lineages.items() if Taxon(label, lineage).is_human]
    return [Subject(PERSON.name, Sighting.label.in_(humans)), Subject(VEHICLE.name, Sighting.label == VEHICLE.name)]


def _is_under(watch: Watch, lineages: dict[str, Lineage]) -> ColumnElement[bool]:
    under = [label for label, lineage in lineages.items() if watch.lineage and holds(tuple(watch.lineage), lineage)]
    return Sighting.label.in_([watch.label, *under])


def _is_named(watch: Watch) -> ColumnElement[bool]:
    matched = select(Match.face_id).filter_by(individual_id=watch.individual_id)
    return Sighting.id.in_(
        select(Face.sighting_id).where((Face.individual_id == watch.individual_id) | Face.id.in_(matched))
    ) | (Sighting.individual_id == watch.individual_id)


def _is_of(subject: Subject) -> ColumnElement[bool]:
    """A watch stays the same when its individual is renamed or merged."""
    same_name = Occurrence.subject == subject.name
    return same_name if subject.watch is None else same_name | (Occurrence.watch_id == subject.watch)


def _unnoted(subject: Subject, at: datetime) -> Occurrences:
    noted = select(Occurrence.id).where(_is_of(subject))
    is_new = [
        ~noted.where(each).exists()
        for each in (Occurrence.sighting_id == Sighting.id, Occurrence.lost_media == Media.id)
    ]
    source = Media.station, func.coalesce(Media.camera, ""), Sighting.id
    columns = literal(subject.name), cast(subject.watch, Integer), *source, literal(at)
    return select(*columns).select_from(Sighting).join(Media).where(subject.is_it, *is_new, ~Sighting.held)
