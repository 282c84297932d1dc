"""The catalogue."""

from datetime import date, datetime
from typing import Annotated

from fastapi import APIRouter, Form, UploadFile
from pydantic import Field

from panthoot_cloud.decisions.catalogue_import import import_catalogue
from panthoot_cloud.individuals.ages import latest_age_class
from panthoot_cloud.individuals.appearances import count_untimed
from panthoot_cloud.individuals.profiles import children_of, get_individual
from panthoot_cloud.store.tables import Action, AgeClass, Sex, now
from panthoot_cloud.survey.figures import Life, Place, life_of
from panthoot_cloud.survey.sampling import Day
from panthoot_cloud.survey.sheets.catalogue_reader import MAX_NOTES, catalogue_rows
from panthoot_cloud.survey.whereabouts import places_of
from panthoot_cloud.web.api.faces import BodyId, Faces, Name, TheCatalogue
from panthoot_cloud.web.api.survey import DryRun, Order, Plan, outcome_view, uploaded
from panthoot_cloud.web.context import Anyone, Filled, Id, Reading, Reviewer, ThisHq
from panthoot_cloud.web.views import ActionView, IndividualSummary, IndividualView, Viewer
from panthoot_core.protocol.fields import Words

router = APIRouter(prefix="/individuals", tags=["individuals"])

_AS_STORED = "sex", "former_age_classes", "born", "birth_is_estimate", "died", "community", "notes"


class Description(Filled):
    name: Words
    sex: Sex | None = None
    age_class: AgeClass | None = None
    notes: str = Field("", max_length=MAX_NOTES, pattern=r"^[^\x00]*$")
    since: Day | None = Field(None, description="The day from which the age class holds. By default, today.")


class LifeHistory(Filled):
    born: Words | None = Field(None, description="A year, a month or a day: 2012, 2012-05 or 2012-05-31.")
    birth_is_estimate: bool = False
    died: Words | None = None
    mother: Id | None = None
    community: Words | None = None


class Companion(IndividualView):
    days: int


class Profile(IndividualView):
    sex: Sex | None
    age_class: AgeClass | None
    """Today's, or that at its death."""
    former_age_classes: list[tuple[date, AgeClass]]
    """Each with the day until which it held. A date of birth outranks these."""
    born: str | None
    birth_is_estimate: bool
    died: str | None
    mother: IndividualView | None
    children: list[IndividualView]
    community: str | None
    notes: str
    places: list[Place]
    """Where people confirmed it. The positions are exact for admins only."""
    life: Life
    as_of: datetime
    """When `life` was worked out. In a large store that lags."""
    untimed: int
    """Its sightings, confirmed or matched, that `life` leaves out for want of a true time."""
    seen_with: list[Companion]


@router.get("")
def list_individuals(session: Reading) -> list[IndividualSummary]:
    return Viewer(session).individuals()


@router.post("/import")
def import_sheet(
    hq: ThisHq,
    reviewer: Reviewer,
    table: UploadFile,
    dates: Order = None,
    species: Annotated[Words | None, Form(description="Of the new individuals whose rows give none.")] = None,
    dry_run: DryRun = False,
) -> ActionView | Plan:
    """A row for each individual. An empty cell changes nothing."""
    sheet = catalogue_rows(*uploaded(table))
    return outcome_view(import_catalogue(hq.store, reviewer.name, sheet, dates, species, dry_run=dry_run))


@router.get("/{individual}")
def read_individual(session: Reading, hq: ThisHq, person: Anyone, individual: Id) -> Profile:
    who, records = get_individual(session, individual), hq.records.get()
    life, known = life_of(records, individual), Viewer(session).known
    seen_with = [
        Companion(**dict(known[other]), days=days) for other, days in life.companions.items() if other in known
    ]
    return Profile(
        **dict(known[individual]),
        **{name: getattr(who, name) for name in _AS_STORED},
        age_class=latest_age_class(who, now().date()),
        mother=known.get(who.mother_id) if who.mother_id else None,
        children=[known[child] for child in children_of(session, individual) if child in known],
        places=places_of(records, individual, exact=person.may("admin")),
        life=life,
        as_of=records.at,
        untimed=count_untimed(session, individual),
        seen_with=seen_with,
    )


@router.put("/{individual}", response_model=ActionView)
def describe(catalogue: TheCatalogue, individual: Id, description: Description) -> Action:
    return catalogue.describe(individual, **dict(description))


@router.put("/{individual}/life", response_model=ActionView)
def record_life(catalogue: TheCatalogue, individual: Id, life: LifeHistory) -> Action:
    return catalogue.record_life(individual, **dict(life))


@router.post("/{individual}/rename", response_model=ActionView)
def rename(catalogue: TheCatalogue, individual: Id, name: Name) -> Action:
    return catalogue.rename(individual, name)


@router.post("/{individual}/merge", response_model=ActionView)
def merge(catalogue: TheCatalogue, individual: Id, into: BodyId) -> Action:
    return catalogue.merge(individual, into)


@router.post("/{individual}/split", response_model=ActionView)
def split(catalogue: TheCatalogue, individual: Id, faces: Faces, name: Name) -> Action:
    return catalogue.split(individual, faces, name)
