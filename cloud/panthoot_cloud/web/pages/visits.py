"""The pages on which visits are listed and checked."""

from typing import Annotated, get_args

from fastapi import APIRouter, Query, Request, Response

from panthoot_cloud.store.tables import AgeClass, Sex
from panthoot_cloud.visits.reader import VisitReader
from panthoot_cloud.visits.search import latest_visits, next_visit, unchecked_files
from panthoot_cloud.visits.voting import MIXED
from panthoot_cloud.web.api import history, species
from panthoot_cloud.web.api.visits import FileId, VisitId
from panthoot_cloud.web.context import Anyone, Id, Reading, Reviewer, ThisHq
from panthoot_cloud.web.rendering import PAGE, render
from panthoot_cloud.web.views import Viewer
from panthoot_cloud.web.visit_views import FRAMES, frames_of

router = APIRouter()

COUNTED_AT_MOST = 10_000


@router.get("/visits/all")
def all_visits(request: Request, session: Reading, before: FileId | None = None) -> Response:
    visits = latest_visits(VisitReader(session), before, PAGE + 1)
    return render(request, "visits", visits=visits[:PAGE], has_more=len(visits) > PAGE)


@router.get("/visits/history")
def imported_labels(
    request: Request, session: Reading, reviewer: Reviewer, of: Id | None = None, offset: Id = 0
) -> Response:
    imports = history.list_imports(session, reviewer)
    shown = of or next((each.id for each in imports if each.unused), 0)
    entries = history.list_unused(session, reviewer, shown, offset, PAGE + 1)
    page = {"entries": entries[:PAGE], "has_more": len(entries) > PAGE, "offset": offset}
    return render(request, "history", imports=imports, shown=shown, **page)


@router.get("/visits/{visit}")
def one_visit(
    request: Request, session: Reading, hq: ThisHq, person: Anyone, visit: VisitId, offset: Id = 0
) -> Response:
    return review_visits(request, session, hq, person, pinned=visit, offset=offset)


@router.get("/visits")
def review_visits(
    request: Request,
    session: Reading,
    hq: ThisHq,
    person: Anyone,
    after: FileId | None = None,
    pinned: Annotated[FileId | None, Query(alias="visit")] = None,
    offset: Id = 0,
) -> Response:
    """The earliest visit that nobody has checked, unless one is pinned."""
    reader = VisitReader(session)
    chosen = pinned or next_visit(reader, after, unchecked=True)
    visit = reader.visit(chosen) if chosen else None
    return render(
        request,
        "visit",
        visit=visit,
        is_pinned=bool(pinned),
        skipped=bool(after),
        frames=frames_of(session, visit, offset, person, hq.settings) if visit else [],
        offset=offset,
        frames_at_once=FRAMES,
        earlier=visit and next_visit(reader, visit.id, unchecked=False, backwards=True),
        left=unchecked_files(reader, COUNTED_AT_MOST),
        counted_at_most=COUNTED_AT_MOST,
        labels=species.known_taxa(session, hq),
        individuals=Viewer(session).known,
        sexes=[*get_args(Sex), MIXED],
        age_classes=[*get_args(AgeClass), MIXED],
    )
