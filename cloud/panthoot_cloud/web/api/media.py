"""Files, and above all those in which the detector found nothing."""

from typing import Annotated, Literal, Self

from fastapi import APIRouter, Body, Path, Query, Response
from fastapi.responses import FileResponse
from pydantic import BaseModel, Field, model_validator

from panthoot_cloud.decisions.empty_files import add_missed, confirm_empty
from panthoot_cloud.decisions.log import log_viewing
from panthoot_cloud.privacy.masking import picture_of_empty_file, role_for_file
from panthoot_cloud.sightings import empty_files
from panthoot_cloud.sightings.reading import get_media
from panthoot_cloud.store.tables import Action
from panthoot_cloud.web.api.species import known_taxon
from panthoot_cloud.web.context import Anyone, Filled, Id, Limit, Reading, Reviewer, ThisHq, require
from panthoot_cloud.web.pictures import picture
from panthoot_cloud.web.player import playable
from panthoot_cloud.web.views import ActionView, MediaView, media_view
from panthoot_core.protocol.fields import MediaId, Score, Words
from panthoot_core.vision.boxes import Box

router = APIRouter(prefix="/media", tags=["media"])

Order = Literal["likeliest", "random"]
TheFile = Annotated[MediaId, Path()]

LEAST_SIDE = 0.005
"""Of a box that a person draws, as a fraction of the frame."""


class Missed(Filled):
    label: Words
    box: tuple[Score, Score, Score, Score] | None = Field(None, description="x, y, width and height, as fractions.")
    t: float | None = Field(None, ge=0, allow_inf_nan=False, description="By default, that of the small picture.")

    @model_validator(mode="after")
    def _is_in_the_frame(self) -> Self:
        if self.box and min(Box(*self.box).clipped()[2:]) < LEAST_SIDE:
            raise ValueError("the box must have a width and a height inside the frame")
        return self


class Misses(BaseModel):
    unchecked: int
    sampled: int
    missed: int
    """Of the sampled files, those to which a person added something."""
    rate: float | None
    lower: float
    upper: float
    """The rate's 95% interval."""


@router.get("")
def list_media(
    session: Reading, empty: bool = False, before: Annotated[MediaId | None, Query()] = None, limit: Limit = 48
) -> list[MediaView]:
    """With `empty`, only the readable files that have no sighting."""
    newest = empty_files.newest_without_sightings if empty else empty_files.newest_files
    return list(map(media_view, newest(session, before, limit)))


@router.get("/unchecked")
def list_unchecked(session: Reading, order: Order = "likeliest", offset: Id = 0, limit: Limit = 48) -> list[MediaView]:
    """The empty files that nobody has checked: the likeliest misses first, or the next of the random sample."""
    queue = empty_files.likeliest_misses if order == "likeliest" else empty_files.next_of_sample
    return list(map(media_view, queue(session, offset, limit)))


@router.get("/misses")
def read_misses(session: Reading) -> Misses:
    """How often a file that was called empty is not, by the random sample."""
    found = empty_files.miss_rate(session)
    rate = round(found.missed / found.sampled, 4) if found.sampled else None
    return Misses(unchecked=empty_files.count_unchecked(session), rate=rate, **found._asdict())


@router.post("/check", response_model=ActionView)
def check(
    hq: ThisHq, reviewer: Reviewer, media: Annotated[list[MediaId], Body(embed=True, min_length=1, max_length=1000)]
) -> Action:
    """Nothing more is in these empty files."""
    return confirm_empty(hq.store, reviewer.name, media)


@router.get("/{media}/picture", response_class=Response)
def small_picture(session: Reading, person: Anyone, media: TheFile) -> Response:
    """Of an empty file. No browser keeps it, since a person may yet turn up in it."""
    found = get_media(session, media)
    shown = picture_of_empty_file(found, for_checking=person.may("reviewer"), with_bars=person.may("admin"))
    return picture(shown, may_be_kept=False)


@router.get("/{media}/file", response_class=FileResponse)
def media_file(session: Reading, hq: ThisHq, person: Anyone, media: TheFile) -> Response:
    """An MP4 or a JPEG made from the file. One that shows people is for admins, and is logged."""
    require(person, role := role_for_file(found := get_media(session, media)), "see people without the blur")
    if role == "admin":
        log_viewing(hq.store, person.name, f"viewed {found.path} of {found.station}, which shows people")
    return FileResponse(playable(found, hq.settings, with_bars=person.may("admin")))


@router.post("/{media}/sightings", response_model=ActionView)
def add_missed_animal(session: Reading, hq: ThisHq, reviewer: Reviewer, media: TheFile, missed: Missed) -> Action:
    """Or a person or a vehicle. It is a sighting like any other."""
    box = Box(*missed.box).clipped() if missed.box else None
    return add_missed(hq.store, reviewer.name, media, known_taxon(session, hq, missed.label), box, missed.t)
