"""For machines that watch HQ."""

from datetime import UTC

from fastapi import APIRouter, Response
from fastapi.responses import JSONResponse

from panthoot_cloud import status
from panthoot_cloud.background import is_any_failing
from panthoot_cloud.stations.overview import station_views
from panthoot_cloud.web.context import Reading, ThisHq
from panthoot_core.runtime.metrics import CONTENT_TYPE, exposition

router = APIRouter()


@router.get("/health")
def health(hq: ThisHq) -> Response:
    """It needs no login, so it says no more than this. A database that is away raises, which gives 503 too."""
    hq.store.state()
    return JSONResponse({"ok": (ok := hq.is_linked() and not is_any_failing())}, 200 if ok else 503)


@router.get("/metrics")
def metrics(hq: ThisHq, session: Reading) -> Response:
    by_station = {
        each.name: {
            "heard_timestamp_seconds": each.heard_at.replace(tzinfo=UTC).timestamp(),
            "problems": len(each.problems),
            **each.model_dump(include={"backlog", "outbox", "free_bytes", "days_left", "unreadable", "refused"}),
        }
        for each in station_views(session, hq.settings.silent_hours)
    }
    return Response(
        exposition("hq", status.counts(session) | {"linked": hq.is_linked()}, by_station), media_type=CONTENT_TYPE
    )
