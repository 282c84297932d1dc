"""The API for reviewing species labels."""

from typing import Annotated

import numpy as np
from fastapi import APIRouter, Body, HTTPException, Query
from pydantic import BaseModel
from sqlalchemy import select
from sqlalchemy.orm import Session

from panthoot_cloud.species.refiner import Fit
from panthoot_cloud.species.review import similarity_order, suggestions
from panthoot_cloud.store.tables import Action, Sighting
from panthoot_cloud.web.actions import TheCatalogue
from panthoot_cloud.web.context import Id, Reading, ThisHq
from panthoot_cloud.web.records import Limit
from panthoot_cloud.web.views import ActionView, SightingView, Viewer
from panthoot_core.species.taxonomy import BLANK, Lineage, Taxon, lineage_of

router = APIRouter(prefix="/species")


class Suggestion(BaseModel):
    label: str
    score: float


class ToReview(BaseModel):
    sighting: SightingView
    suggestions: list[Suggestion]


@router.get("/review")
def review(
    session: Reading,
    hq: ThisHq,
    label: Annotated[str, Query(pattern=r"^[^\x00]+$")] = "animal",
    like: Id | None = None,
    offset: Id = 0,
    limit: Limit = 100,
) -> list[ToReview]:
    """Sightings of one label that no person has judged: look-alikes side by side, or nearest to `like` first."""
    ids = set(session.scalars(select(Sighting.id).filter_by(label=label, corrected_by=None)))
    fits = [fit for fit in hq.refiner.fits if like is None or like in fit.rows]
    if like is not None and not fits:
        raise HTTPException(404, f"Sighting {like} is no animal, or has not been fitted yet.")
    page = [(fit, row) for fit in fits for row in _ordered(fit, ids, like)][offset : offset + limit]
    query = select(Sighting).where(Sighting.id.in_([fit.sightings[row] for fit, row in page]))
    views = {view.id: view for view in Viewer(session).sightings(query)}
    return [_to_review(views[fit.sightings[row]], fit, row) for fit, row in page if fit.sightings[row] in views]


@router.post("/correct", response_model=ActionView)
def correct(
    catalogue: TheCatalogue,
    hq: ThisHq,
    session: Reading,
    sightings: Annotated[set[Id], Body(min_length=1, max_length=20_000)],
    label: Annotated[str, Body(pattern=r"^[^\x00]+$", max_length=255)],
    lineage: Annotated[Lineage | None, Body()] = None,
) -> Action:
    """Give `lineage` only for a label that is neither in HQ's species list nor on any sighting."""
    name = " ".join(label.lower().split())
    taxon = Taxon(name, lineage_of(list(lineage))) if lineage else _known_taxon(session, hq, name)
    return catalogue.correct(sightings, taxon)


def _ordered(fit: Fit, ids: set[int], like: int | None) -> list[int]:
    rows = np.array(
        [row for row, sighting in enumerate(fit.sightings) if sighting in ids and not fit.labels[row].by_person],
        np.int64,
    )
    space = fit.result.space
    order = similarity_order(space[rows]) if like is None else np.argsort(-space[rows] @ space[fit.rows[like]])
    return [*rows[order].tolist()]


def _to_review(sighting: SightingView, fit: Fit, row: int) -> ToReview:
    guesses = suggestions(fit.result, row, fit.labels[row])
    return ToReview(
        sighting=sighting, suggestions=[Suggestion(label=taxon.name, score=round(score, 4)) for taxon, score in guesses]
    )


def _known_taxon(session: Session, hq: ThisHq, name: str) -> Taxon:
    if listed := next((taxon for taxon in (BLANK, *hq.models().site.names.values()) if taxon.name == name), None):
        return listed
    if seen := session.scalar(select(Sighting.lineage).filter_by(label=name, kind="animal").limit(1)):
        return Taxon(name, tuple(seen))
    raise HTTPException(422, f"HQ knows no animal called {name!r}. Give its lineage too, from the class down.")
