"""The pages about alerts and accounts."""

from fastapi import APIRouter, Request, Response

from panthoot_cloud.accounts import ROLES
from panthoot_cloud.web.api import accounts, alerts, species
from panthoot_cloud.web.context import NEWEST, Anyone, Id, Reading, ThisHq
from panthoot_cloud.web.rendering import ROWS_SHOWN, render
from panthoot_cloud.web.views import Viewer

router = APIRouter()


@router.get("/alerts")
def alert_list(request: Request, session: Reading, hq: ThisHq, before: Id = NEWEST) -> Response:
    return render(
        request,
        "alerts",
        alerts=alerts.list_alerts(session, before, ROWS_SHOWN),
        rows=ROWS_SHOWN,
        watches=alerts.list_watches(session),
        destinations=hq.destinations,
        labels=species.known_taxa(session, hq),
        individuals=Viewer(session).known.values(),
    )


@router.get("/account")
def account(request: Request, session: Reading, hq: ThisHq, person: Anyone) -> Response:
    users = accounts.list_users(session, person) if person.may("admin") else []
    return render(request, "account", me=accounts.read_me(session, hq, person), users=users, roles=ROLES)
