"""Server-sent events that keep a list of sightings or visits current. Only what has changed travels."""

import asyncio
import hashlib
from collections.abc import AsyncIterator, Callable
from typing import Any

from fastapi import APIRouter, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.sse import EventSourceResponse, ServerSentEvent
from pydantic_core import to_json
from sqlalchemy.exc import OperationalError
from sqlalchemy.orm import Session

from panthoot_cloud.store import state_of
from panthoot_cloud.web.api.sightings import Wanted, page_of_sightings
from panthoot_cloud.web.choices import translated
from panthoot_cloud.web.context import Hq, ThisHq
from panthoot_cloud.web.gate import who_is
from panthoot_cloud.web.rendering import templates
from panthoot_cloud.web.views import SightingView
from panthoot_cloud.web.visit_views import Card, page_of_cards

router = APIRouter(tags=["sightings"])
page_router = APIRouter()

POLL_SECONDS = 0.2
"""The database is polled, since another process may write to it too."""


@router.get("/events", response_class=EventSourceResponse)
async def events(request: Request, hq: ThisHq, wanted: Wanted) -> AsyncIterator[ServerSentEvent]:
    """Each event has `order`, the ids that `/sightings` would give now, and those of them that have `changed`.

    `older` is the `before` of the next page, if there is one.
    """
    async for event in _changes(request, hq, wanted, page_of_sightings, lambda view: view.model_dump(mode="json")):
        if event:
            yield event


@page_router.get("/events", response_class=EventSourceResponse)
async def cards(request: Request, hq: ThisHq, wanted: Wanted) -> AsyncIterator[ServerSentEvent]:
    """A page's stream also keeps the choices of its filters current."""
    card = templates.get_template("parts.html").module.visit_card  # type: ignore[attr-defined]
    offered = None if "last-event-id" in request.headers else request.query_params.get("offered")
    async for event in _changes(
        request, hq, wanted, page_of_cards, lambda view: str(card(view)), request.query_params.get("shown")
    ):
        if event:
            yield event
        elif offered != (offered := digest(choices := await run_in_threadpool(hq.choices.get))):
            yield ServerSentEvent(event="choices", data=translated(choices))


def digest(shown: object) -> str:
    """By this a page tells its stream what it already shows."""
    return hashlib.sha256(to_json(shown)).hexdigest()[:16]


async def _changes[View: (SightingView, Card)](
    request: Request,
    hq: Hq,
    wanted: Wanted,
    read: Callable[[Session, Wanted], tuple[list[View], int | None]],
    draw: Callable[[View], object],
    shown: str | None = None,
) -> AsyncIterator[ServerSentEvent | None]:
    """None after each look."""
    changes = -1
    sent: tuple[list[View], int | None] | None = None

    def news() -> dict[str, Any] | None:
        """Empty if there is none; None once the user is signed out."""
        nonlocal changes, sent
        with hq.store.reading() as session:
            if changes == (changes := state_of(session).changes):
                return {}
            if not who_is(request, hq.accounts):
                return None
            views, older = page = read(session, wanted)
        # A browser that reconnects by itself gives the same digest, though it may since have been sent more.
        is_shown = sent is None and shown == digest(page) and "last-event-id" not in request.headers
        before, sent = page if is_shown else sent, page
        if before == page:
            return {}
        earlier = {view.id: view for view in before[0]} if before else {}
        drawn = {view.id: draw(view) for view in views if view != earlier.get(view.id)}
        changed = {n: new for n, new in drawn.items() if n not in earlier or new != draw(earlier[n])}
        return {"order": [view.id for view in views], "changed": changed, "older": older}

    yield ServerSentEvent(comment="open", retry=1000)
    while not hq.stop.is_set():
        try:
            if (event := await run_in_threadpool(news)) is None:
                return
        except OperationalError:
            return
        if event:
            yield ServerSentEvent(data=event, id=str(changes))
        yield None
        await asyncio.sleep(POLL_SECONDS)
