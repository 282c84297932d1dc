"""What a request handler can ask for."""

import threading
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from typing import Annotated, Any

from fastapi import Depends, Header, Query, Request
from pydantic import AfterValidator, BaseModel, Field, model_validator
from sqlalchemy.orm import Session

from panthoot_cloud.accounts.users import Accounts, Person
from panthoot_cloud.background import CachedSummary
from panthoot_cloud.decisions.conflicts import Precondition, latest_action, with_precondition
from panthoot_cloud.errors import ForbiddenError
from panthoot_cloud.individuals.galleries import Galleries
from panthoot_cloud.species.refiner import Refiner
from panthoot_cloud.store import Store
from panthoot_cloud.store.tables import Role
from panthoot_cloud.survey.population import Populations
from panthoot_cloud.survey.records import read_records, unjudged_labels
from panthoot_cloud.visits.reader import use_gap
from panthoot_cloud.web.choices import read_choices
from panthoot_core.inference.models import Models
from panthoot_core.protocol.fields import Words
from panthoot_core.settings import Settings
from panthoot_core.species.taxonomy import as_label

API = "/api/v1"

NEWEST = 2**31 - 1

Id = Annotated[int, Field(ge=0, le=NEWEST)]
Limit = Annotated[int, Query(ge=1, le=1000)]
LabelName = Annotated[Words, AfterValidator(as_label)]


class Hq:
    """The parts that the web app shares with HQ's other threads."""

    def __init__(
        self,
        store: Store,
        settings: Settings,
        models: Callable[[], Models],
        destinations: Sequence[str] = (),
        is_linked: Callable[[], bool] = lambda: True,
    ) -> None:
        use_gap(store, settings.visit_seconds)
        self.store = store
        self.settings = settings
        self.models = models
        self.destinations = list(destinations)
        self.is_linked = is_linked
        self.accounts = Accounts(store)
        self.galleries = Galleries(settings.matcher)
        self.refiner = Refiner(store, settings.species_method, settings.species_precision, models)
        self.records = CachedSummary(store, read_records)
        self.populations = Populations(self.records)
        self.unjudged = CachedSummary(store, unjudged_labels)
        self.choices = CachedSummary(store, read_choices)
        self.stop = threading.Event()


class Filled(BaseModel):
    """What a form gives, whose empty fields are not given."""

    @model_validator(mode="before")
    @classmethod
    def _without_empty(cls, fields: Any) -> Any:  # noqa: ANN401
        return {name: value for name, value in fields.items() if value != ""} if isinstance(fields, dict) else fields


async def _hq(request: Request) -> Hq:
    hq: Hq = request.app.state.hq
    return hq


ThisHq = Annotated[Hq, Depends(_hq)]


def require(person: Person, role: Role, to: str = "do this") -> Person:
    if not person.may(role):
        raise ForbiddenError(f"You need the role of {role} to {to}. Ask an admin.")
    return person


def _at_least(role: Role) -> Callable[[Request], Any]:
    async def person(request: Request) -> Person:
        return require(request.state.person, role)

    return person


def _reading(hq: ThisHq) -> Iterator[Session]:
    with hq.store.reading() as session:
        yield session


Anyone = Annotated[Person, Depends(_at_least("viewer"))]
Reviewer = Annotated[Person, Depends(_at_least("reviewer"))]
Admin = Annotated[Person, Depends(_at_least("admin"))]
Reading = Annotated[Session, Depends(_reading, scope="function")]


def note_what_is_seen(request: Request, session: Reading) -> None:
    """For a page, before it reads anything that it shows."""
    request.state.seen = latest_action(session)


async def heed_precondition(
    panthoot_seen: Annotated[
        Id | None, Header(description="Refuse a change that would replace what an action after this one did.")
    ] = None,
    panthoot_ask: Annotated[bool, Header(description="Refuse a change that may be a slip.")] = False,
) -> AsyncIterator[None]:
    with with_precondition(Precondition(panthoot_seen, panthoot_ask)):
        yield
