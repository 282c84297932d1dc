"""The pages about alerts and accounts."""

from itertools import chain

from fastapi import APIRouter, Request, Response

from panthoot_cloud.accounts.users import ROLES
from panthoot_cloud.web.api import accounts, alerts, species
from panthoot_cloud.web.context import NEWEST, Anyone, Id, Reading, ThisHq
from panthoot_cloud.web.rendering import ROWS_SHOWN, render
from panthoot_cloud.web.views import Viewer

router = APIRouter()

PICTURES_PER_ALERT = 6


@router.get("/alerts")
def alert_list(request: Request, session: Reading, hq: ThisHq, before: Id = NEWEST) -> Response:
    shown, viewer = alerts.list_alerts(session, before, ROWS_SHOWN + 1), Viewer(session)
    pictured = {alert.id: alert.sightings[:PICTURES_PER_ALERT] for alert in shown[:ROWS_SHOWN]}
    sightings = {each.id: each for each in viewer.sightings(list(chain(*pictured.values())))}
    return render(
        request,
        "alerts",
        alerts=shown[:ROWS_SHOWN],
        has_older=len(shown) > ROWS_SHOWN,
        sightings={alert: [sightings[each] for each in ids if each in sightings] for alert, ids in pictured.items()},
        watches=alerts.list_watches(session),
        destinations=hq.destinations,
        labels=species.known_taxa(session, hq),
        individuals=viewer.known.values(),
    )


@router.get("/account")
def account(request: Request, hq: ThisHq, person: Anyone) -> Response:
    users = accounts.list_users(hq, person) if person.may("admin") else []
    return render(request, "account", me=accounts.read_me(hq, person), users=users, roles=ROLES)
