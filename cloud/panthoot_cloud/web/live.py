"""The live page, which a stream of server-sent events keeps current."""

import asyncio
from collections.abc import AsyncIterator

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.sse import EventSourceResponse, ServerSentEvent
from sqlalchemy import select

from panthoot_cloud import status
from panthoot_cloud.stations import station_views
from panthoot_cloud.store import Store
from panthoot_cloud.store.tables import Media, Sighting
from panthoot_cloud.web.context import ThisHq, UserName, cookie_name, templates
from panthoot_cloud.web.views import Viewer

router = APIRouter()

SIGHTINGS_SHOWN = 60
PROBLEMS_SHOWN = 10

POLL_SECONDS = 0.2
"""The database is polled, since another process may write to it too."""


@router.get("/")
def page(request: Request, hq: ThisHq, user: UserName) -> Response:
    return templates.TemplateResponse(request, "live.html", {"user": user, **_feed(hq.store)})


@router.get("/events", response_class=EventSourceResponse)
async def events(request: Request, hq: ThisHq) -> AsyncIterator[ServerSentEvent]:
    """The whole feed each time that it changes, so a browser that reconnects has missed nothing."""
    changes, sent = -1, ""
    while not hq.stop.is_set():
        if changes != (changes := (await run_in_threadpool(hq.store.state)).changes):
            if not await run_in_threadpool(hq.accounts.user_of, request.cookies[cookie_name(request)]):
                return
            feed = templates.get_template("feed.html").render(await run_in_threadpool(_feed, hq.store))
            if feed != sent:
                yield ServerSentEvent(data=(sent := feed), retry=1000)
        await asyncio.sleep(POLL_SECONDS)


def _feed(store: Store) -> dict[str, object]:
    problems = select(Media).where(Media.status != "ok").order_by(Media.received_at.desc())
    with store.reading() as session:
        viewer = Viewer(session)
        return {
            "counts": status.counts(session),
            "stations": station_views(session),
            "sightings": viewer.sightings(select(Sighting).order_by(Sighting.id.desc()).limit(SIGHTINGS_SHOWN)),
            "problems": viewer.media(problems.limit(PROBLEMS_SHOWN)),
        }
