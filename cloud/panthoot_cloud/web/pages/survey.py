"""The pages about cameras, their clocks and places, and the results."""

from typing import Annotated, get_args

from fastapi import APIRouter, Query, Request, Response

from panthoot_cloud.exports.options import Design
from panthoot_cloud.survey.cameras.lookup import all_cameras
from panthoot_cloud.web.api import survey
from panthoot_cloud.web.context import NEWEST, Anyone, Id, Reading, Reviewer, ThisHq
from panthoot_cloud.web.rendering import PAGE, render
from panthoot_cloud.web.report import ExportName

router = APIRouter()


@router.get("/survey")
def survey_figures(request: Request, hq: ThisHq, person: Anyone, scope: Annotated[survey.Scope, Query()]) -> Response:
    figures = survey.read_survey(hq, person, scope)
    return render(request, "survey", scope=scope, survey=figures, labels=hq.records.get().labels)


@router.get("/stations/deployments")
def deployments(request: Request, session: Reading, person: Anyone, edit: Id | None = None) -> Response:
    found = survey.list_deployments(session, person)
    edited = next((each for each in found if each.id == edit), None)
    return render(request, "deployments", deployments=found, edited=edited, cameras=all_cameras(session))


@router.get("/stations/corrections")
def corrections(request: Request, session: Reading, before: Id = NEWEST) -> Response:
    return render(
        request, "corrections", corrections=survey.list_corrections(session, before, PAGE), cameras=all_cameras(session)
    )


@router.get("/stations/repeats")
def repeats(request: Request, session: Reading) -> Response:
    return render(request, "repeats", spots=survey.list_spots(session))


@router.get("/exports")
def export_forms(
    request: Request, session: Reading, hq: ThisHq, _: Reviewer, to: ExportName = "camtrap-dp"
) -> Response:
    labels = list(hq.records.get().labels) if to == "unmarked" else []
    return render(request, "exports", to=to, designs=get_args(Design), cameras=all_cameras(session), labels=labels)
