"""The page about the stations."""

from fastapi import APIRouter, Request, Response

from panthoot_cloud.web.api import stations
from panthoot_cloud.web.context import Id, Reading, ThisHq
from panthoot_cloud.web.rendering import PAGE, ROWS_SHOWN, render

router = APIRouter()


@router.get("/stations")
def station_states(request: Request, session: Reading, hq: ThisHq, offset: Id = 0) -> Response:
    return render(
        request,
        "stations",
        stations=stations.list_stations(session, hq),
        offset=offset,
        damaged=stations.list_damaged_files(session, offset, PAGE),
        refusals=stations.list_refusals(session, limit=ROWS_SHOWN),
    )
