"""What people did, and taking it back."""

from typing import Annotated

from fastapi import APIRouter, Body

from panthoot_cloud.decisions import changes
from panthoot_cloud.decisions.log import latest_actions
from panthoot_cloud.store.tables import Action
from panthoot_cloud.web.context import NEWEST, Id, Limit, Reading, Reviewer, ThisHq
from panthoot_cloud.web.views import ActionView, LogEntry, Viewer

router = APIRouter(prefix="/actions", tags=["log"])


@router.get("")
def list_actions(session: Reading, _: Reviewer, before: Id = NEWEST, limit: Limit = 100) -> list[LogEntry]:
    return Viewer(session).log(latest_actions(session, before, limit))


@router.post("/undo", response_model=ActionView)
def undo(hq: ThisHq, person: Reviewer, action: Annotated[Id | None, Body(embed=True)] = None) -> Action:
    """That action, or else your latest."""
    return changes.undo(hq.store, person.name, action, is_admin=person.may("admin"))
