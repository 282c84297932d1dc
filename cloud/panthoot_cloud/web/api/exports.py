"""Exports are made first and fetched second."""

from typing import Annotated

from fastapi import APIRouter, Body
from fastapi import Path as InPath
from fastapi.responses import FileResponse

from panthoot_cloud.exports.downloads import Downloads
from panthoot_cloud.exports.options import Options
from panthoot_cloud.web.context import API, Reviewer, ThisHq, require
from panthoot_cloud.web.report import EXPORTS, ExportName
from panthoot_cloud.web.views import Done

router = APIRouter(prefix="/exports", tags=["exports"])


class Exported(Done):
    notes: list[str]
    download: str
    """For the same user, for a day."""


@router.post("/{format_name}")
def make_export(
    hq: ThisHq, person: Reviewer, format_name: ExportName, options: Annotated[Options | None, Body()] = None
) -> Exported:
    options = options or Options()
    if options.exact:
        require(person, "admin", "export exact positions")
    name, notes = Downloads(hq.settings.data, person).make(hq.store, EXPORTS[format_name], options)
    return Exported(summary="the export is ready", notes=notes, download=f"{API}/exports/files/{name}")


@router.get("/files/{name}", response_class=FileResponse)
def download(
    hq: ThisHq, person: Reviewer, name: Annotated[str, InPath(pattern=r"^[0-9a-f]{16}-[a-z-]{1,30}\.[a-z]{3,7}$")]
) -> FileResponse:
    return FileResponse(Downloads(hq.settings.data, person).path_of(name), filename=name.partition("-")[2])
