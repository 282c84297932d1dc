"""Sightings, their pictures and their files."""

from datetime import datetime, timedelta
from typing import Annotated, Literal

from fastapi import APIRouter, Path, Query, Request, Response
from fastapi.responses import FileResponse
from pydantic import BaseModel, Field
from sqlalchemy import select, tuple_

from panthoot_cloud.decisions.changes import changing
from panthoot_cloud.decisions.originals import request_original
from panthoot_cloud.errors import NotFoundError
from panthoot_cloud.exports.options import Day
from panthoot_cloud.individuals.appearances import shows_individual
from panthoot_cloud.privacy.masking import Shown, may_show_a_person, picture_of_sighting, shows_people
from panthoot_cloud.species.groups import labels_under
from panthoot_cloud.store.tables import Action, Camera, Media, Original, Sighting, now
from panthoot_cloud.survey.cameras.deployments import span_of
from panthoot_cloud.survey.records import labels_in_use
from panthoot_cloud.web.context import Admin, Anyone, Filled, Id, LabelName, Reading, ThisHq, require
from panthoot_cloud.web.player import OUT_OF_REACH, original_of, playable
from panthoot_cloud.web.views import ActionView, SightingView, Viewer
from panthoot_core.protocol.fields import Words

router = APIRouter(tags=["sightings"])

ONE_VIEWING = timedelta(hours=1)
"""A browser asks for a clip in many pieces, which are logged as one."""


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
    original: Literal["requested", "arrived", "refused"] | None
    original_refusal: str | None
    """These two are of the picture without its blur, and for admins."""


Wanted = Annotated[Filter, Query()]


@router.get("/sightings")
def list_sightings(session: Reading, wanted: Wanted) -> list[SightingView]:
    """In the order of arrival; with a `start` or an `end`, in that of their times."""
    query = select(Sighting.id).where(~Sighting.held if wanted.spot is None else Sighting.spot_id == wanted.spot)
    if wanted.camera is not None:
        query = query.filter_by(camera_id=wanted.camera)
    if wanted.station:
        query = query.where(
            Sighting.camera_id.in_(session.scalars(select(Camera.id).filter_by(station=wanted.station)).all())
        )
    if wanted.label:
        query = query.where(Sighting.label.in_(labels_under(labels_in_use(session), wanted.label)))
    if wanted.bad_clock:
        query = query.filter_by(taken_at=None)
    if wanted.individual is not None:
        query = query.where(shows_individual(wanted.individual))
    if wanted.start or wanted.end:
        start, end = span_of(wanted.start, wanted.end)
        if wanted.before is not None and (
            last := session.scalar(select(Sighting.taken_at).filter_by(id=wanted.before))
        ):
            end = min(end, last + timedelta(seconds=1))
            query = query.where(tuple_(Sighting.taken_at, Sighting.id) < (last, wanted.before))
        query = query.where(Sighting.taken_at >= start, Sighting.taken_at < end).order_by(Sighting.taken_at.desc())
    elif wanted.before is not None:
        query = query.where(Sighting.id < wanted.before)
    return Viewer(session).sightings(session.scalars(query.order_by(Sighting.id.desc()).limit(wanted.limit)).all())


def page_of_sightings(session: Reading, wanted: Filter) -> tuple[list[SightingView], int | None]:
    """With the `before` of the next page, if there is one."""
    views = list_sightings(session, wanted.model_copy(update={"limit": wanted.limit + 1}))
    return views[: wanted.limit], views[wanted.limit - 1].id if views[wanted.limit :] else None


@router.get("/sightings/{sighting}")
def read_sighting(session: Reading, hq: ThisHq, person: Anyone, sighting: Id) -> SightingDetail:
    found = _sighting(session, sighting)
    media, original = found.media, session.get(Original, sighting) if person.may("admin") else None
    why_no_file = None if original_of(media, hq.settings) else OUT_OF_REACH
    if shows_people(media) and not person.may("admin"):
        why_no_file = "This file may show a person, so only an admin can open it."
    first = media.received_at, found.first_label, found.labelled_by
    return SightingDetail(
        **dict(Viewer(session).sightings([sighting])[0]),
        history=[Relabelled(at=at, label=label, by=by) for at, label, by in (first, *found.history)],
        file=None if why_no_file else f"/api/v1/media/{media.id}/file",
        why_no_file=why_no_file,
        may_show_a_person=may_show_a_person(found),
        original=original and ("requested" if not original.answered else "refused" if original.refusal else "arrived"),
        original_refusal=original and original.refusal,
    )


@router.get("/sightings/{sighting}/picture", response_class=Response)
def sighting_picture(request: Request, session: Reading, person: Anyone, sighting: Id) -> Response:
    shown = picture_of_sighting(session, _sighting(session, sighting), with_bars=person.may("admin"))
    return picture(shown, may_be_kept=bool(request.url.query))  # which then changes with the picture


@router.get("/media/{media}/file", response_class=FileResponse)
def media_file(
    session: Reading, hq: ThisHq, person: Anyone, media: Annotated[str, Path(pattern="^[0-9a-f]{64}$")]
) -> Response:
    """An MP4 or a JPEG made from the file. One that shows people is for admins, and is logged."""
    if (found := session.get(Media, media)) is None:
        raise NotFoundError("There is no such file.")
    if shows_people(found):
        require(person, "admin", "see people without the blur")
        _log_viewing(session, hq, person, f"viewed {found.path} of {found.station}, which shows people")
    return FileResponse(playable(found, hq.settings, with_bars=person.may("admin")))


@router.post("/sightings/{sighting}/original", response_model=ActionView)
def ask_for_original(hq: ThisHq, admin: Admin, sighting: Id) -> Action:
    """Ask the station for the picture without its blur."""
    return request_original(hq.store, admin.name, sighting)


@router.get("/sightings/{sighting}/original", response_class=Response)
def original_picture(session: Reading, hq: ThisHq, admin: Admin, sighting: Id) -> Response:
    if (jpeg := session.scalar(select(Original.jpeg).filter_by(sighting_id=sighting))) is None:
        raise NotFoundError("The original has not been asked for, or has not arrived yet.")
    _log_viewing(session, hq, admin, f"viewed the original of sighting {sighting}")
    return Response(jpeg, media_type="image/jpeg")


def picture(shown: Shown, *, may_be_kept: bool = True) -> Response:
    """A browser keeps none with a blur, which an admin may yet lift, and none for its next user."""
    keeping = {"Cache-Control": "private, max-age=86400", "Vary": "Cookie"}
    return Response(
        shown.jpeg, media_type="image/jpeg", headers=keeping if may_be_kept and not shown.hides_people else {}
    )


def _sighting(session: Reading, sighting: int) -> Sighting:
    if (found := session.get(Sighting, sighting)) is None:
        raise NotFoundError(f"There is no sighting {sighting}.")
    return found


def _log_viewing(session: Reading, hq: ThisHq, person: Anyone, summary: str) -> None:
    logged = select(Action.id).filter_by(actor=person.name, summary=summary).where(Action.at > now() - ONE_VIEWING)
    if not session.scalar(logged.limit(1)):
        with changing(hq.store, person.name) as change:
            change.commit("access", summary)
