"""Labels from other tools."""

from datetime import datetime

from fastapi import APIRouter, UploadFile
from pydantic import BaseModel

from panthoot_cloud.history.importing import Source, import_history
from panthoot_cloud.history.listing import all_imports, unused_entries
from panthoot_cloud.history.statements import Statement, by_species
from panthoot_cloud.web.api.survey import DryRun, Order, Plan, Whose, outcome_view
from panthoot_cloud.web.context import Admin, Id, Limit, Reading, Reviewer, ThisHq
from panthoot_cloud.web.views import ActionView

router = APIRouter(prefix="/history", tags=["history"])


class ImportView(BaseModel):
    id: int
    name: str
    action: int | None
    """Undoing this takes back the whole import."""
    unused: int
    """Files that HQ does not have yet, or whose rows it could not apply."""


class EntryView(BaseModel):
    source: str
    path: str
    at: datetime | None
    place: str
    labels: list[str]
    media: str | None
    problem: str | None
    """These two are None while it waits for its file."""


@router.get("")
def list_imports(session: Reading, _: Reviewer) -> list[ImportView]:
    return [
        ImportView(id=each.id, name=each.name, action=each.action_id, unused=unused)
        for each, unused in all_imports(session)
    ]


@router.get("/{history}/unused")
def list_unused(session: Reading, _: Reviewer, history: Id, offset: Id = 0, limit: Limit = 100) -> list[EntryView]:
    """In the order of the table."""
    return [
        EntryView(
            **{name: getattr(each, name) for name in ("source", "path", "at", "place", "problem")},
            labels=[
                said.taxon.name
                for said in by_species(map(Statement.model_validate, each.statements or each.event_statements))
            ],
            media=each.media_id,
        )
        for each in unused_entries(session, history, offset, limit)
    ]


@router.post("/import")
def import_table(
    hq: ThisHq, admin: Admin, table: UploadFile, dates: Order = None, station: Whose = None, dry_run: DryRun = False
) -> ActionView | Plan:
    """A zipped Camtrap DP package, or a table of camtrapR or Timelapse. HQ then labels the files in the background."""
    source = Source.of_file(table.filename or "The table", table.file.read())
    return outcome_view(import_history(hq.store, admin.name, source, hq.models().site, dates, station, dry_run=dry_run))
