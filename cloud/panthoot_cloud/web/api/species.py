"""Reviewing species labels."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Annotated

import numpy as np
from fastapi import APIRouter, Body, HTTPException
from pydantic import BaseModel
from sqlalchemy import select
from sqlalchemy.orm import Session

from panthoot_cloud.errors import NotFoundError
from panthoot_cloud.reclassification.review import similarity_order, suggestions
from panthoot_cloud.species.refiner import Fit
from panthoot_cloud.store.tables import Action, Sighting
from panthoot_cloud.survey.records import UNJUDGED, labels_in_use
from panthoot_cloud.web.api.faces import TheCatalogue
from panthoot_cloud.web.context import Hq, Id, Limit, Reading, ThisHq
from panthoot_cloud.web.views import ActionView, SightingView, Viewer
from panthoot_core.protocol.fields import Words
from panthoot_core.species.taxonomy import ANIMAL, BLANK, PERSON, VEHICLE, Lineage, Taxon, as_label, lineage_of

router = APIRouter(prefix="/species", tags=["species"])

REVIEWED_AT_ONCE = 3000
"""Of a label's sightings, the latest. Older ones follow as these are judged."""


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


@router.get("")
def list_labels(session: Reading, hq: ThisHq) -> list[Label]:
    """Those of HQ's species list and those in use, with how many sightings of each no person has judged."""
    unjudged = hq.unjudged.get()
    return [Label(name=name, lineage=lineage, unjudged=unjudged[name]) for name, lineage in known_taxa(session, hq)]


@router.get("/review")
def review(
    session: Reading, hq: ThisHq, label: Words = "animal", like: Id | None = None, offset: Id = 0, limit: Limit = 100
) -> list[ToReview]:
    """Sightings of one label that no person has judged: look-alikes side by side, or nearest to `like` first."""
    latest = select(Sighting.id).where(Sighting.label == label, UNJUDGED).order_by(Sighting.id.desc())
    fits = [fit for fit in hq.refiner.fits if like is None or like in fit.rows]
    if like is not None and not fits:
        raise NotFoundError(f"Sighting {like} is no animal, or has not been fitted yet.")
    page = dict(
        islice(_ordered(fits, session.scalars(latest.limit(REVIEWED_AT_ONCE)).all(), like), offset, offset + limit)
    )
    return [
        ToReview(sighting=view, suggestions=_suggestions(page[view.id], view.id))
        for view in Viewer(session).sightings(list(page))
    ]


@router.post("/correct", response_model=ActionView)
def correct(
    catalogue: TheCatalogue,
    hq: ThisHq,
    session: Reading,
    sightings: Annotated[set[Id], Body(min_length=1, max_length=20_000)],
    label: Annotated[Words, Body()],
    lineage: Annotated[Lineage | None, Body()] = None,
) -> Action:
    """Give `lineage` only for a label that is neither in HQ's species list nor on any sighting."""
    taxon = Taxon(as_label(label), lineage_of(list(lineage))) if lineage else known_taxon(session, hq, label)
    return catalogue.correct(sightings, taxon)


def known_taxon(session: Session, hq: Hq, label: str) -> Taxon:
    name = as_label(label)
    if (lineage := _known(session, hq).get(name)) is None:
        raise HTTPException(
            422, f"HQ knows no animal called {name!r}. Add it to the species list, or give its lineage."
        )
    return Taxon(name, lineage)


def known_taxa(session: Session, hq: Hq) -> list[Taxon]:
    return [Taxon(*each) for each in sorted(_known(session, hq).items())]


def _known(session: Session, hq: Hq) -> dict[str, Lineage]:
    return labels_in_use(session) | dict([ANIMAL, BLANK, PERSON, VEHICLE, *hq.models().site.names.values()])


def _ordered(fits: Sequence[Fit], ids: Sequence[int], like: int | None) -> Iterator[tuple[int, Fit | None]]:
    """Those that are not fitted yet come last."""
    left = dict.fromkeys(ids)
    for fit in fits:
        own = [sighting for sighting in reversed(left) if sighting in fit.rows]
        space = fit.result.space[[fit.rows[sighting] for sighting in own]]
        order = similarity_order(space) if like is None else np.argsort(-space @ fit.result.space[fit.rows[like]])
        for place in order:
            del left[own[place]]
            yield own[place], fit
    yield from left.items()


def _suggestions(fit: Fit | None, sighting: int) -> list[Suggestion]:
    guesses = suggestions(fit.result, fit.rows[sighting], fit.labels[fit.rows[sighting]]) if fit else []
    return [Suggestion(label=taxon.name, score=round(score, 4)) for taxon, score in guesses]
