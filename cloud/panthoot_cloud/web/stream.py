"""Server-sent events that keep a list of sightings current. Only what has changed travels."""

import asyncio
import hashlib
from collections.abc import AsyncIterator, Callable, Iterable
from typing import Any

from fastapi import APIRouter, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.sse import EventSourceResponse, ServerSentEvent
from sqlalchemy.exc import OperationalError

from panthoot_cloud.store import state_of
from panthoot_cloud.web.api.sightings import Wanted, list_sightings
from panthoot_cloud.web.context import Hq, ThisHq
from panthoot_cloud.web.gate import who_is
from panthoot_cloud.web.rendering import templates
from panthoot_cloud.web.views import SightingView

router = APIRouter(tags=["sightings"])
page_router = APIRouter()

POLL_SECONDS = 0.2
"""The database is polled, since another process may write to it too."""


@router.get("/events", response_class=EventSourceResponse)
async def events(request: Request, hq: ThisHq, wanted: Wanted) -> AsyncIterator[ServerSentEvent]:
    """Each event has `order`, the ids that `/sightings` would give now, and those of them that have `changed`."""
    async for event in _changes(request, hq, wanted, lambda view: view.model_dump(mode="json")):
        yield event


@page_router.get("/events", response_class=EventSourceResponse)
async def cards(request: Request, hq: ThisHq, wanted: Wanted) -> AsyncIterator[ServerSentEvent]:
    card = templates.get_template("parts.html").module.sighting_card  # type: ignore[attr-defined]
    async for event in _changes(request, hq, wanted, lambda view: str(card(view)), request.query_params.get("shown")):
        yield event


def digest(views: Iterable[SightingView]) -> str:
    """By this a page tells its stream what it already shows."""
    return hashlib.sha256("".join(view.model_dump_json() for view in views).encode()).hexdigest()[:16]


async def _changes(
    request: Request, hq: Hq, wanted: Wanted, draw: Callable[[SightingView], object], shown: str | None = None
) -> AsyncIterator[ServerSentEvent]:
    changes = -1
    sent: dict[int, SightingView] | None = None

    def news() -> dict[str, Any] | None:
        """Empty if there is none; None once the user is signed out."""
        nonlocal changes, sent
        with hq.store.reading() as session:
            if changes == (changes := state_of(session).changes):
                return {}
            if not who_is(request, hq.accounts):
                return None
            views = {view.id: view for view in list_sightings(session, wanted)}
        # A browser that reconnects by itself gives the same digest, though it may since have been sent more.
        is_shown = sent is None and shown == digest(views.values()) and "last-event-id" not in request.headers
        before, sent = views if is_shown else sent, views
        if before is not None and list(before.items()) == list(views.items()):
            return {}
        changed = {number: draw(view) for number, view in views.items() if view != (before or {}).get(number)}
        return {"order": list(views), "changed": changed}

    yield ServerSentEvent(comment="open", retry=1000)
    while not hq.stop.is_set():
        try:
            if (event := await run_in_threadpool(news)) is None:
                return
        except OperationalError:
            return
        if event:
            yield ServerSentEvent(data=event, id=str(changes))
        await asyncio.sleep(POLL_SECONDS)
