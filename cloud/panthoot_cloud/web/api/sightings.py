"""Sightings, their pictures and their files."""

from datetime import datetime
from typing import Annotated, Self

from fastapi import APIRouter, Body, Query, Request, Response
from pydantic import BaseModel, Field, model_validator

from panthoot_cloud.decisions import naming
from panthoot_cloud.decisions.catalogue import Catalogue
from panthoot_cloud.decisions.log import log_viewing
from panthoot_cloud.decisions.originals import request_original
from panthoot_cloud.privacy.masking import may_show_a_person, picture_of_sighting
from panthoot_cloud.privacy.originals import RequestState, arrived_original, request_for, state_of_request
from panthoot_cloud.sightings.reading import get_sighting
from panthoot_cloud.store.tables import Action
from panthoot_cloud.survey.sampling import Day
from panthoot_cloud.survey.search import find_sightings
from panthoot_cloud.web.api.species import known_taxon
from panthoot_cloud.web.context import Admin, Anyone, Filled, Id, LabelName, Reading, Reviewer, ThisHq
from panthoot_cloud.web.pictures import picture
from panthoot_cloud.web.player import why_not_playable
from panthoot_cloud.web.views import ActionView, SightingView, Viewer
from panthoot_core.protocol.fields import Words

router = APIRouter(tags=["sightings"])


class Filter(Filled):
    station: Words | None = None
    camera: Id | None = None
    label: LabelName | None = Field(None, description="A group, such as `cat family`, includes its members.")
    individual: Id | None = None
    start: Day | None = None
    end: Day | None = None
    spot: Id | None = Field(None, description="Those of this spot, which are otherwise left out while it is held back.")
    bad_clock: bool = Field(False, description="Only those whose time cannot be true.")
    before: Id | None = None
    limit: int = Field(48, ge=1, le=1000)


class Who(Filled):
    individual: Id | None = None
    name: Words | None = Field(None, description="One that the catalogue lacks makes a new individual.")

    @model_validator(mode="after")
    def _is_one(self) -> Self:
        if (self.individual is None) == (self.name is None):
            raise ValueError("give either an individual or a name")
        return self


class Relabelled(BaseModel):
    at: datetime
    label: str
    by: str
    """A person, a bundle or a stage of refining."""


class SightingDetail(SightingView):
    history: list[Relabelled]
    file: str | None
    """Where the clip or photo can be had, if HQ can reach it and the user may see it."""
    why_no_file: str | None
    may_show_a_person: bool
    awaits_face: bool
    """Its station has been asked for a picture in which to find its face."""
    original: RequestState | None
    original_refusal: str | None
    """These two are of the picture without its blur, and for admins."""


Wanted = Annotated[Filter, Query()]


@router.get("/sightings")
def list_sightings(session: Reading, wanted: Wanted) -> list[SightingView]:
    """In the order of arrival; with a `start` or an `end`, in that of their times."""
    return Viewer(session).sightings(find_sightings(session, **dict(wanted)))


def page_of_sightings(session: Reading, wanted: Filter) -> tuple[list[SightingView], int | None]:
    """With the `before` of the next page, if there is one."""
    views = list_sightings(session, wanted.model_copy(update={"limit": wanted.limit + 1}))
    return views[: wanted.limit], views[wanted.limit - 1].id if views[wanted.limit :] else None


@router.get("/sightings/{sighting}")
def read_sighting(session: Reading, hq: ThisHq, person: Anyone, sighting: Id) -> SightingDetail:
    found = get_sighting(session, sighting)
    media, request = found.media, request_for(session, sighting)
    original = request if person.may("admin") else None
    why_no_file = why_not_playable(media, hq.settings, person)
    first = media.received_at, found.first_label, found.labelled_by
    return SightingDetail(
        **dict(Viewer(session).sightings([sighting])[0]),
        history=[Relabelled(at=at, label=label, by=by) for at, label, by in (first, *found.history)],
        file=None if why_no_file else f"/api/v1/media/{media.id}/file",
        why_no_file=why_no_file,
        may_show_a_person=may_show_a_person(found),
        awaits_face=bool(request and request.wants_face),
        original=original and state_of_request(original),
        original_refusal=original and original.refusal,
    )


@router.get("/sightings/{sighting}/picture", response_class=Response)
def sighting_picture(request: Request, session: Reading, person: Anyone, sighting: Id) -> Response:
    shown = picture_of_sighting(session, get_sighting(session, sighting), with_bars=person.may("admin"))
    return picture(shown, may_be_kept=bool(request.url.query))  # which then changes with the picture


@router.post("/sightings/{sighting}/individual", response_model=ActionView)
def name_sighting(hq: ThisHq, reviewer: Reviewer, sighting: Id, who: Who) -> Action:
    """By its body or the context. It counts as a capture, and no face enters the gallery."""
    return naming.name(hq.store, reviewer.name, sighting, who.name or who.individual or 0)


@router.delete("/sightings/{sighting}/individual", response_model=ActionView)
def unname_sighting(hq: ThisHq, reviewer: Reviewer, sighting: Id) -> Action:
    return naming.unname(hq.store, reviewer.name, sighting)


@router.post("/sightings/{sighting}/original", response_model=ActionView)
def ask_for_original(hq: ThisHq, admin: Admin, sighting: Id) -> Action:
    """Ask the station for the picture without its blur."""
    return request_original(hq.store, admin.name, sighting)


@router.get("/sightings/{sighting}/original", response_class=Response)
def original_picture(session: Reading, hq: ThisHq, admin: Admin, sighting: Id) -> Response:
    jpeg = arrived_original(session, sighting)
    log_viewing(hq.store, admin.name, f"viewed the original of sighting {sighting}")
    return Response(jpeg, media_type="image/jpeg")


@router.post("/sightings/{sighting}/clear", response_model=ActionView)
def clear(
    session: Reading, hq: ThisHq, admin: Admin, sighting: Id, label: Annotated[Words, Body(embed=True)] = "animal"
) -> Action:
    """Nobody is in it: everyone may see its picture, faces and file again."""
    return Catalogue(hq.store, admin.name).clear(sighting, known_taxon(session, hq, label))
