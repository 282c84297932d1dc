"""The pages for checking the files in which the detector found nothing."""

from fastapi import APIRouter, Request, Response

from panthoot_cloud.sightings.reading import get_media
from panthoot_cloud.web.api import species
from panthoot_cloud.web.api.media import Order, TheFile, list_unchecked, read_misses
from panthoot_cloud.web.context import Id, Reading, Reviewer, ThisHq
from panthoot_cloud.web.player import why_not_playable
from panthoot_cloud.web.rendering import render
from panthoot_cloud.web.views import Viewer, media_view

router = APIRouter(prefix="/empty-files")

FILES_SHOWN = 24


@router.get("")
def unchecked(request: Request, session: Reading, _: Reviewer, order: Order = "likeliest", offset: Id = 0) -> Response:
    files = list_unchecked(session, order, offset, FILES_SHOWN + 1)
    more = offset + FILES_SHOWN if files[FILES_SHOWN:] else None
    misses = read_misses(session)
    return render(request, "empty_files", files=files[:FILES_SHOWN], order=order, more=more, misses=misses)


@router.get("/{media}")
def one_file(
    request: Request,
    session: Reading,
    hq: ThisHq,
    person: Reviewer,
    media: TheFile,
    order: Order = "likeliest",
) -> Response:
    found = get_media(session, media)
    return render(
        request,
        "empty_file",
        media=media_view(found),
        checked_by=found.empty_file and found.empty_file.checked_by,
        why_no_file=why_not_playable(found, hq.settings, person),
        sightings=Viewer(session).sightings([each.id for each in found.sightings]),
        labels=species.known_taxa(session, hq),
        order=order,
    )
