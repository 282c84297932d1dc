"""Reviewing species labels."""

from collections.abc import Iterable
from itertools import islice
from typing import Annotated

from fastapi import APIRouter, Body, HTTPException
from pydantic import BaseModel

from panthoot_cloud.decisions.region import choose_region
from panthoot_cloud.languages.values import species
from panthoot_cloud.species import asking, naming, region
from panthoot_cloud.store.tables import Action
from panthoot_cloud.web.api.faces import TheCatalogue
from panthoot_cloud.web.context import Hq, Id, Limit, Reading, Reviewer, ThisHq
from panthoot_cloud.web.views import ActionView, SightingView, Viewer
from panthoot_core.protocol.fields import Words
from panthoot_core.species.taxonomy import Lineage, Taxon, as_label, lineage_of

router = APIRouter(prefix="/species", tags=["species"])

NAMES_OFFERED = 12


class Suggestion(BaseModel):
    label: str
    score: float


class ToReview(BaseModel):
    sighting: SightingView
    suggestions: list[Suggestion]


class Label(BaseModel):
    name: str
    lineage: Lineage
    unjudged: int


class Name(BaseModel):
    name: str
    label: str
    """What a sighting gets for that name."""
    lineage: Lineage


class Progress(BaseModel):
    sightings: int
    answers: int
    right: float | None
    """HQ's estimate of the share of those sightings that is at the right species."""
    is_enough: bool
    regions: list[str] | None
    """Where HQ takes the survey to be. None if it has a species list, and so need not know."""


@router.get("")
def list_labels(session: Reading, hq: ThisHq) -> list[Label]:
    """Those of HQ's species list and those in use, with how many sightings of each no person has judged."""
    unjudged = hq.unjudged.get()
    return [Label(name=name, lineage=lineage, unjudged=unjudged[name]) for name, lineage in known_taxa(session, hq)]


@router.get("/names")
def offer_names(session: Reading, hq: ThisHq, typed: Words = "") -> list[Name]:
    """Everyday, local and scientific names that go on from what is typed, or else nearly spell it."""
    offered = naming.vocabulary_of(session, hq.models()).offer(typed, NAMES_OFFERED)
    return [Name(name=name, label=species(taxon.name), lineage=taxon.lineage) for name, taxon in offered]


@router.get("/questions")
def questions(session: Reading, hq: ThisHq, offset: Id = 0, limit: Limit = 100) -> list[ToReview]:
    """The sightings whose labels would teach HQ the most, best first. Answer one with `/species/correct`."""
    return _views(session, islice(asking.most_useful(session, hq.refiner.lessons()), offset, offset + limit))


@router.get("/progress")
def progress(session: Reading, hq: ThisHq) -> Progress:
    regions = sorted(region.survey_regions(session)) if hq.models().site.is_open else None
    made = asking.progress_of(session, hq.refiner.lessons(), hq.settings.species_precision)
    return Progress(**made._asdict(), regions=regions)


@router.get("/review")
def review(
    session: Reading, hq: ThisHq, label: Words = "animal", like: Id | None = None, offset: Id = 0, limit: Limit = 100
) -> list[ToReview]:
    """Sightings of one label that no person has judged: look-alikes side by side, or nearest to `like` first."""
    ordered = asking.side_by_side(session, hq.refiner.lessons(), label, like)
    return _views(session, islice(ordered, offset, offset + limit))


@router.post("/correct", response_model=ActionView)
def correct(
    catalogue: TheCatalogue,
    hq: ThisHq,
    session: Reading,
    sightings: Annotated[set[Id], Body(min_length=1, max_length=20_000)],
    label: Annotated[Words, Body()],
    lineage: Annotated[Lineage | None, Body()] = None,
    group: Annotated[Words | None, Body()] = None,
) -> Action:
    """For an animal that HQ has no name for, give its `lineage`, or a `group` that it is of, such as "bird"."""
    taxon = Taxon(as_label(label), lineage_of(list(lineage))) if lineage else known_taxon(session, hq, label, group)
    return catalogue.correct(sightings, taxon)


@router.post("/region", response_model=ActionView)
def set_region(hq: ThisHq, reviewer: Reviewer, name: Annotated[Words, Body(embed=True)]) -> Action:
    """A shipped list's name, or "elsewhere". It takes the place of the cameras' positions."""
    return choose_region(hq.store, reviewer.name, name)


def known_taxon(session: Reading, hq: Hq, label: str, group: str | None = None) -> Taxon:
    vocabulary = naming.vocabulary_of(session, hq.models())
    if taxon := naming.find(vocabulary, label) or (naming.new_animal(vocabulary, label, group) if group else None):
        return taxon
    near = " or ".join(repr(name) for name, _ in vocabulary.offer(label, 3))
    advice = f"Did you mean {near}? If it is new" if near else "If it is spelt rightly"
    raise HTTPException(422, f"HQ knows no animal called {as_label(label)!r}. {advice}, give its group too.")


def known_taxa(session: Reading, hq: Hq) -> list[Taxon]:
    return naming.known_taxa(session, hq.models())


def _views(session: Reading, asked: Iterable[asking.Asked]) -> list[ToReview]:
    lessons = dict(asked)
    return [
        ToReview(
            sighting=view,
            suggestions=[
                Suggestion(label=taxon.name, score=round(score, 4))
                for taxon, score in asking.suggested(view.id, lessons[view.id])
            ],
        )
        for view in Viewer(session).sightings(list(lessons))
    ]
