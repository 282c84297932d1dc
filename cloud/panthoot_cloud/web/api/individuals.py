"""The catalogue."""

from datetime import datetime

from fastapi import APIRouter
from pydantic import Field

from panthoot_cloud.individuals.appearances import count_untimed
from panthoot_cloud.individuals.profiles import get_individual
from panthoot_cloud.store.tables import Action, AgeClass, Sex
from panthoot_cloud.survey.figures import Life, life_of
from panthoot_cloud.web.api.faces import BodyId, Faces, Name, TheCatalogue
from panthoot_cloud.web.context import Filled, Id, Reading, ThisHq
from panthoot_cloud.web.views import ActionView, IndividualSummary, IndividualView, Viewer
from panthoot_core.protocol.fields import Words

router = APIRouter(prefix="/individuals", tags=["individuals"])


class Description(Filled):
    name: Words
    sex: Sex | None = None
    age_class: AgeClass | None = None
    notes: str = Field("", max_length=10_000, pattern=r"^[^\x00]*$")


class Companion(IndividualView):
    days: int


class Profile(IndividualView):
    sex: Sex | None
    age_class: AgeClass | None
    notes: str
    life: Life
    as_of: datetime
    """When `life` was worked out. In a large store that lags."""
    untimed: int
    """Its sightings, confirmed or matched, that `life` leaves out for want of a true time."""
    seen_with: list[Companion]


@router.get("")
def list_individuals(session: Reading) -> list[IndividualSummary]:
    return Viewer(session).individuals()


@router.get("/{individual}")
def read_individual(session: Reading, hq: ThisHq, individual: Id) -> Profile:
    who, records = get_individual(session, individual), hq.records.get()
    life, known = life_of(records, individual), Viewer(session).known
    seen_with = [
        Companion(**dict(known[other]), days=days) for other, days in life.companions.items() if other in known
    ]
    return Profile(
        **dict(known[individual]),
        sex=who.sex,
        age_class=who.age_class,
        notes=who.notes,
        life=life,
        as_of=records.at,
        untimed=count_untimed(session, individual),
        seen_with=seen_with,
    )


@router.put("/{individual}", response_model=ActionView)
def describe(catalogue: TheCatalogue, individual: Id, description: Description) -> Action:
    return catalogue.describe(individual, **dict(description))


@router.post("/{individual}/rename", response_model=ActionView)
def rename(catalogue: TheCatalogue, individual: Id, name: Name) -> Action:
    return catalogue.rename(individual, name)


@router.post("/{individual}/merge", response_model=ActionView)
def merge(catalogue: TheCatalogue, individual: Id, into: BodyId) -> Action:
    return catalogue.merge(individual, into)


@router.post("/{individual}/split", response_model=ActionView)
def split(catalogue: TheCatalogue, individual: Id, faces: Faces, name: Name) -> Action:
    return catalogue.split(individual, faces, name)
