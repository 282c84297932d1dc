"""The pages that show sightings and individuals, and take decisions about them."""

from typing import Annotated, get_args

from fastapi import APIRouter, Query, Request, Response, UploadFile

from panthoot_cloud.decisions.catalogue import DEFAULT_SPECIES, usual_ape
from panthoot_cloud.individuals.faces import FaceFilter
from panthoot_cloud.species import asking
from panthoot_cloud.stations.overview import troubled_stations
from panthoot_cloud.store.tables import AgeClass, Sex
from panthoot_cloud.survey.cameras.lookup import all_cameras
from panthoot_cloud.web.api import faces, individuals, log, sightings, species
from panthoot_cloud.web.choices import translated
from panthoot_cloud.web.context import NEWEST, Anyone, Id, Reading, Reviewer, ThisHq
from panthoot_cloud.web.rendering import PAGE, render
from panthoot_cloud.web.stream import digest
from panthoot_cloud.web.views import Viewer
from panthoot_cloud.web.visit_views import page_of_cards

router = APIRouter()

GROUPS_SHOWN = 6


@router.get("/")
def live(request: Request, session: Reading, hq: ThisHq, wanted: sightings.Wanted) -> Response:
    page, choices = page_of_cards(session, wanted), hq.choices.get()
    return render(
        request,
        "live",
        wanted=wanted,
        page=page,
        choices=translated(choices),
        digests={"shown": digest(page), "offered": digest(choices)},
        troubled=troubled_stations(session, hq.settings.silent_hours),
        teaching=asking.is_wanted(session),
    )


@router.get("/sightings/{sighting}")
def one_sighting(request: Request, session: Reading, hq: ThisHq, person: Anyone, sighting: Id) -> Response:
    found = sightings.read_sighting(session, hq, person, sighting)
    return render(
        request,
        "sighting",
        sighting=found,
        labels=species.known_taxa(session, hq),
        cameras=all_cameras(session),
        individuals=Viewer(session).known.values(),
    )


@router.get("/review")
def review_faces(
    request: Request,
    session: Reading,
    hq: ThisHq,
    _: Reviewer,
    state: FaceFilter = "unreviewed",
    before: Id = NEWEST,
    pinned: Annotated[Id | None, Query(alias="face")] = None,
) -> Response:
    """A pinned face is shown wherever it now stands in the queue."""
    viewer, queue = Viewer(session), faces.list_faces(session, state, before=before, limit=2)
    face = next(iter(queue), None) if pinned is None else faces.read_face(session, pinned)
    hq.galleries.awaited.extend(each.id for each in (face, *queue) if each and each.stale)
    return render(
        request,
        "review",
        state=state,
        skipped=before != NEWEST,
        face=face,
        following=queue[1:],
        usual_ape=usual_ape(session),
        sighting=viewer.sightings([face.sighting])[0] if face and face.sighting else None,
        likenesses={each.id: viewer.portraits(each.id) for each in (face.candidates if face else ())},
        individuals=viewer.known.values(),
    )


@router.get("/review/groups")
def review_groups(request: Request, session: Reading, _: Reviewer, offset: Id = 0) -> Response:
    groups = faces.list_groups(session, offset, GROUPS_SHOWN + 1)
    more = offset + GROUPS_SHOWN if groups[GROUPS_SHOWN:] else None
    return render(
        request,
        "groups",
        groups=groups[:GROUPS_SHOWN],
        more=more,
        offset=offset,
        individuals=Viewer(session).known.values(),
        usual_ape=usual_ape(session),
    )


@router.get("/review/search")
def search_form(request: Request, _: Reviewer) -> Response:
    return render(request, "search", found=None)


@router.post("/review/search")
def search(
    request: Request,
    session: Reading,
    hq: ThisHq,
    person: Reviewer,
    photo: UploadFile,
    species: faces.Species = DEFAULT_SPECIES,
    crops: faces.Crops = False,
) -> Response:
    found, viewer = faces.search(session, hq, person, photo, species, crops), Viewer(session)
    return render(
        request, "search", found=found, likenesses={each.id: viewer.portraits(each.id) for each in found.candidates}
    )


@router.get("/individuals")
def catalogue(request: Request, session: Reading) -> Response:
    return render(request, "individuals", individuals=individuals.list_individuals(session))


@router.get("/individuals/{individual}")
def profile(
    request: Request,
    session: Reading,
    hq: ThisHq,
    person: Anyone,
    individual: Id,
    before: Id = NEWEST,
    every: bool = False,
) -> Response:
    """`every` shows as many faces as one change can take."""
    limit = faces.FACES_AT_ONCE if every else PAGE
    confirmed = faces.list_faces(session, "confirmed", individual, before=before, limit=limit + 1)
    return render(
        request,
        "individual",
        who=individuals.read_individual(session, hq, person, individual),
        faces=confirmed[:limit],
        has_more=len(confirmed) > limit,
        every=every,
        individuals=Viewer(session).known.values(),
        sexes=get_args(Sex),
        age_classes=get_args(AgeClass),
    )


@router.get("/log")
def action_log(request: Request, session: Reading, person: Reviewer, before: Id = NEWEST) -> Response:
    actions = log.list_actions(session, person, before, PAGE + 1)
    return render(request, "log", actions=actions[:PAGE], has_more=len(actions) > PAGE)
