"""Sightings, their pictures and their files."""

from datetime import datetime, timedelta
from typing import Annotated, Literal

from fastapi import APIRouter, Path, Query, Response
from fastapi.responses import FileResponse
from pydantic import BaseModel, Field
from sqlalchemy import select, tuple_

from panthoot_cloud.changes import changing
from panthoot_cloud.errors import NotFoundError
from panthoot_cloud.exports.options import Day
from panthoot_cloud.originals import request_original
from panthoot_cloud.store.tables import Action, Camera, Face, Match, Media, Original, Sighting, now
from panthoot_cloud.survey.deployments import span_of
from panthoot_cloud.web.context import Admin, Anyone, Filled, Id, LabelName, Reading, ThisHq, require
from panthoot_cloud.web.player import original_of, playable
from panthoot_cloud.web.views import ActionView, SightingView, Viewer
from panthoot_core.fields import Words
from panthoot_core.pictures import blur, from_jpeg, to_jpeg

router = APIRouter(tags=["sightings"])

ONE_VIEWING = timedelta(hours=1)
"""A browser asks for a clip in many pieces, which are logged as one."""


class Filter(Filled):
    station: Words | None = None
    camera: Id | None = None
    label: LabelName | None = None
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
        query = query.filter_by(label=wanted.label)
    if wanted.bad_clock:
        query = query.filter_by(taken_at=None)
    if (who := wanted.individual) is not None:
        faces = select(Face.sighting_id)
        query = query.where(
            Sighting.id.in_(
                faces.filter_by(individual_id=who).union_all(faces.join(Match).where(Match.individual_id == who))
            )
        )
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


@router.get("/sightings/{sighting}")
def read_sighting(session: Reading, hq: ThisHq, person: Anyone, sighting: Id) -> SightingDetail:
    found = _sighting(session, sighting)
    media, original = found.media, session.get(Original, sighting) if person.may("admin") else None
    may_play = original_of(media, hq.settings) and (person.may("admin") or not _shows_people(media))
    first = media.received_at, found.first_label, found.labelled_by
    return SightingDetail(
        **dict(Viewer(session).sightings([sighting])[0]),
        history=[Relabelled(at=at, label=label, by=by) for at, label, by in (first, *found.history)],
        file=f"/api/v1/media/{media.id}/file" if may_play else None,
        original=original and ("requested" if not original.answered else "refused" if original.refusal else "arrived"),
        original_refusal=original and original.refusal,
    )


@router.get("/sightings/{sighting}/picture", response_class=Response)
def sighting_picture(session: Reading, sighting: Id) -> Response:
    found = _sighting(session, sighting)
    return picture(found.jpeg, blurred=found.taxon.is_human)


@router.get("/media/{media}/file", response_class=FileResponse)
def media_file(
    session: Reading, hq: ThisHq, person: Anyone, media: Annotated[str, Path(pattern="^[0-9a-f]{64}$")]
) -> Response:
    """An MP4 or a JPEG made from the file. One that shows people is for admins, and is logged."""
    if (found := session.get(Media, media)) is None:
        raise NotFoundError("There is no such file.")
    if _shows_people(found):
        require(person, "admin", "see people without the blur")
        _log_viewing(session, hq, person, f"viewed {found.path} of {found.station}, which shows people")
    return FileResponse(playable(found, hq.settings))


@router.post("/sightings/{sighting}/original", response_model=ActionView)
def ask_for_original(hq: ThisHq, admin: Admin, sighting: Id) -> Action:
    """Ask the station for the picture without its blur."""
    return request_original(hq.store, admin.name, sighting)


@router.get("/sightings/{sighting}/original", response_class=Response)
def original_picture(session: Reading, hq: ThisHq, admin: Admin, sighting: Id) -> Response:
    response = picture(session.scalar(select(Original.jpeg).filter_by(sighting_id=sighting)))
    _log_viewing(session, hq, admin, f"viewed the original of sighting {sighting}")
    response.headers["Cache-Control"] = "no-store"
    return response


def picture(jpeg: bytes | None, *, blurred: bool = False) -> Response:
    """`blurred` is for a person whom the station may have taken for an animal."""
    if jpeg is None:
        raise NotFoundError("There is no such picture, or it has not arrived yet.")
    content = to_jpeg(blur(from_jpeg(jpeg)), 70) if blurred else jpeg
    return Response(content, media_type="image/jpeg", headers={"Cache-Control": "private, max-age=86400"})


def _sighting(session: Reading, sighting: int) -> Sighting:
    if (found := session.get(Sighting, sighting)) is None:
        raise NotFoundError(f"There is no sighting {sighting}.")
    return found


def _shows_people(media: Media) -> bool:
    """The detector's word counts even against a reviewer's, who could otherwise relabel their way to the file."""
    return any(sighting.kind == "person" or sighting.taxon.is_human for sighting in media.sightings)


def _log_viewing(session: Reading, hq: ThisHq, person: Anyone, summary: str) -> None:
    logged = select(Action.id).filter_by(actor=person.name, summary=summary).where(Action.at > now() - ONE_VIEWING)
    if not session.scalar(logged.limit(1)):
        with changing(hq.store, person.name) as change:
            change.commit("access", summary)
