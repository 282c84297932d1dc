"""Exports are made first and fetched second, so that a download over a bad link can be resumed."""

import hashlib
import secrets
import time
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Body
from fastapi import Path as InPath
from fastapi.responses import FileResponse

from panthoot_cloud.decisions.changes import changing
from panthoot_cloud.errors import NotFoundError
from panthoot_cloud.exports import FORMATS, FormatName, export
from panthoot_cloud.exports.options import Options
from panthoot_cloud.web.context import API, Reviewer, ThisHq, require
from panthoot_cloud.web.views import Done

router = APIRouter(prefix="/exports", tags=["exports"])

KEPT_SECONDS = 86_400


class Exported(Done):
    notes: list[str]
    download: str
    """For the same user, for a day."""


@router.post("/{format_name}")
def make_export(
    hq: ThisHq, person: Reviewer, format_name: FormatName, options: Annotated[Options | None, Body()] = None
) -> Exported:
    options = options or Options()
    if options.exact:
        require(person, "admin", "export exact positions")
    for old in (hq.settings.data / "exports").glob("*/[!.]*"):
        if old.stat().st_mtime < time.time() - KEPT_SECONDS:
            old.unlink(missing_ok=True)
    name = f"{secrets.token_hex(8)}-{FORMATS[format_name].file or f'{format_name}.zip'}"
    notes = export(hq.store, format_name, options, person.name, _folder(hq, person) / name)
    if options.exact:
        with changing(hq.store, person.name) as change:
            change.commit("access", f"exported {format_name} with exact positions")
    return Exported(summary="the export is ready", notes=notes, download=f"{API}/exports/files/{name}")


@router.get("/files/{name}", response_class=FileResponse)
def download(
    hq: ThisHq, person: Reviewer, name: Annotated[str, InPath(pattern=r"^[0-9a-f]{16}-[a-z-]{1,30}\.[a-z]{3,4}$")]
) -> FileResponse:
    if not (path := _folder(hq, person) / name).is_file():
        raise NotFoundError("There is no such export, or it is older than a day. Make it again.")
    return FileResponse(path, filename=name.partition("-")[2])


def _folder(hq: ThisHq, person: Reviewer) -> Path:
    """Named by the role too, so that a former admin loses the exports with exact positions."""
    return hq.settings.data / "exports" / hashlib.sha256(f"{person.role} {person.name}".encode()).hexdigest()[:16]
