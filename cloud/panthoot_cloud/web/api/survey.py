"""The survey's figures, and what they rest on: deployments, corrections and held-back spots."""

from collections.abc import Collection
from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, Body, Form, HTTPException, Query, UploadFile
from pydantic import BaseModel

from panthoot_cloud.decisions.survey_editor import EditResult, SurveyEditor
from panthoot_cloud.store.tables import Action, now
from panthoot_cloud.survey import figures
from panthoot_cloud.survey.cameras.deployments import all_deployments, span_of
from panthoot_cloud.survey.cameras.placement import latest_corrections
from panthoot_cloud.survey.cameras.positions import position_of
from panthoot_cloud.survey.repeats.spots import all_spots
from panthoot_cloud.survey.sampling import Day
from panthoot_cloud.survey.sheets import columns
from panthoot_cloud.survey.sheets.dates import DateOrder
from panthoot_cloud.web.context import (
    NEWEST,
    Admin,
    Anyone,
    Filled,
    Id,
    LabelName,
    Limit,
    Reading,
    Reviewer,
    ThisHq,
)
from panthoot_cloud.web.views import ActionView, Done, sighting_picture_url
from panthoot_core.protocol.fields import Words

router = APIRouter(tags=["survey"])

MAX_TABLE_BYTES = 20_000_000

Fields = Annotated[dict[Words, Words | float | None], Body(description="One row of the table, by its columns' names.")]
Order = Annotated[DateOrder | None, Form(description="Needed only if the table's dates could be read both ways.")]
Zone = Annotated[Words | None, Form(description="Such as 29N. Needed only for positions in UTM.")]
Whose = Annotated[Words | None, Form(description="Needed only if HQ cannot tell whose cameras they are.")]
DryRun = Annotated[bool, Query(description="Say what this would do, and change nothing.")]


class Plan(Done):
    notes: list[str]


class Scope(Filled):
    label: LabelName | None = None
    start: Day | None = None
    end: Day | None = None


class DeploymentView(BaseModel):
    id: int
    station: str
    camera: str
    place: str
    latitude: float | None = None
    longitude: float | None = None
    """These two are rounded for all but admins."""
    start: datetime
    end: datetime | None
    utc_offset: float | None
    """In hours."""
    downtimes: list[tuple[datetime, datetime]]


class CorrectionView(BaseModel, from_attributes=True):
    id: int
    station: str
    media_id: str | None
    camera: str | None
    folder: str | None
    start: datetime | None
    end: datetime | None
    is_listed: bool
    """It holds for one card, or one run of the clock."""
    shown: datetime | None
    shift: int | None
    new_camera: str | None
    effect: str


class SpotView(BaseModel):
    id: int
    camera: str
    held: bool
    sightings: int
    picture: str | None


@router.get("/survey")
def read_survey(hq: ThisHq, person: Anyone, scope: Annotated[Scope, Query()]) -> figures.Survey:
    records, is_current = hq.records.latest()
    survey = figures.survey(records, scope.label, span_of(scope.start, scope.end), exact=person.may("admin"))
    return survey.model_copy(update={"as_of": now()} if is_current else {"is_current": False})


@router.get("/deployments")
def list_deployments(session: Reading, person: Anyone) -> list[DeploymentView]:
    views = []
    for each in all_deployments(session):
        position = position_of(each, exact=person.may("admin"))
        views.append(
            DeploymentView(
                **{name: getattr(each, name) for name in ("id", "place", "start", "end", "downtimes")},
                **(position._asdict() if position else {}),
                station=each.camera.station,
                camera=each.camera.name,
                utc_offset=each.utc_offset and each.utc_offset / 60,
            )
        )
    return views


@router.post("/deployments")
def add_deployment(hq: ThisHq, admin: Admin, cells: Fields, dry_run: DryRun = False) -> ActionView | Plan:
    return outcome_view(
        SurveyEditor(hq.store, admin.name, dry_run=dry_run).deploy(_row(cells, columns.DEPLOYMENT_COLUMNS))
    )


@router.post("/deployments/import")
def import_deployments(
    hq: ThisHq,
    admin: Admin,
    table: UploadFile,
    dates: Order = None,
    utm_zone: Zone = None,
    station: Whose = None,
    dry_run: DryRun = False,
) -> ActionView | Plan:
    sheet, work = columns.deployment_rows(*uploaded(table)), SurveyEditor(hq.store, admin.name, dry_run=dry_run)
    return outcome_view(work.deploy(sheet, dates, utm_zone=utm_zone, station=station))


@router.put("/deployments/{deployment}")
def replace_deployment(
    hq: ThisHq, admin: Admin, deployment: Id, cells: Fields, dry_run: DryRun = False
) -> ActionView | Plan:
    """The one that takes its place has a new id."""
    work = SurveyEditor(hq.store, admin.name, dry_run=dry_run)
    return outcome_view(work.deploy(_row(cells, columns.DEPLOYMENT_COLUMNS), replacing=deployment))


@router.delete("/deployments/{deployment}", response_model=ActionView)
def remove_deployment(hq: ThisHq, admin: Admin, deployment: Id) -> Action:
    return SurveyEditor(hq.store, admin.name).remove_deployment(deployment)


@router.get("/corrections")
def list_corrections(session: Reading, before: Id = NEWEST, limit: Limit = 100) -> list[CorrectionView]:
    return [CorrectionView.model_validate(each) for each in latest_corrections(session, before, limit)]


@router.post("/corrections")
def add_correction(hq: ThisHq, reviewer: Reviewer, cells: Fields, dry_run: DryRun = False) -> ActionView | Plan:
    return outcome_view(
        SurveyEditor(hq.store, reviewer.name, dry_run=dry_run).correct(_row(cells, columns.CORRECTION_COLUMNS))
    )


@router.post("/corrections/import")
def import_corrections(
    hq: ThisHq, reviewer: Reviewer, table: UploadFile, dates: Order = None, dry_run: DryRun = False
) -> ActionView | Plan:
    sheet = columns.correction_rows(*uploaded(table))
    return outcome_view(SurveyEditor(hq.store, reviewer.name, dry_run=dry_run).correct(sheet, dates))


@router.delete("/corrections/{correction}", response_model=ActionView)
def remove_correction(hq: ThisHq, reviewer: Reviewer, correction: Id) -> Action:
    return SurveyEditor(hq.store, reviewer.name).remove_correction(correction)


@router.get("/spots")
def list_spots(session: Reading) -> list[SpotView]:
    """Where something is detected day after day without moving."""
    return [
        SpotView(
            id=spot.id, camera=spot.camera.title, held=spot.held, sightings=count, picture=sighting_picture_url(first)
        )
        for spot, count, first in all_spots(session)
    ]


@router.put("/spots/{spot}", response_model=ActionView)
def hold_spot(hq: ThisHq, reviewer: Reviewer, spot: Id, held: Annotated[bool, Body(embed=True)]) -> Action:
    return SurveyEditor(hq.store, reviewer.name).hold(spot, held=held)


def outcome_view(outcome: EditResult) -> ActionView | Plan:
    summary, notes, action = outcome
    return ActionView.model_validate(action) if action else Plan(summary=summary, notes=notes)


def _row(cells: Fields, wanted: Collection[str]) -> columns.Sheet:
    if unknown := cells.keys() - set(wanted):
        raise HTTPException(422, f"There is no field {min(unknown)!r}. There are: {', '.join(wanted)}.")
    given = {
        name: cell.strip() if isinstance(cell, str) else f"{cell:.8f}".rstrip("0").rstrip(".")
        for name, cell in cells.items()
        if cell is not None
    }
    return columns.form_row(given)


def uploaded(table: UploadFile) -> tuple[str, bytes]:
    if (table.size or 0) > MAX_TABLE_BYTES:
        raise HTTPException(413, f"A table may have {MAX_TABLE_BYTES // 10**6} MB at most.")
    return table.filename or "The table", table.file.read()
