"""HQ's pages and API. The pages show what the API gives, and change things only by calling it."""

from pathlib import Path

from fastapi import Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.middleware.gzip import GZipMiddleware
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from sqlalchemy.exc import OperationalError
from starlette.exceptions import HTTPException

from panthoot_cloud.accounts.passwords import TooManyAttemptsError
from panthoot_cloud.errors import DoubtError, ForbiddenError, NotFoundError, RefusedError, StaleError
from panthoot_cloud.languages.messages import told
from panthoot_cloud.web import api, monitoring, pages, sign_in, stream
from panthoot_cloud.web.context import API, Hq, heed_precondition, note_what_is_seen
from panthoot_cloud.web.gate import Gate, is_page
from panthoot_cloud.web.rendering import render
from panthoot_core.errors import PanthootError

_STATUSES = {NotFoundError: 404, ForbiddenError: 403, TooManyAttemptsError: 429, RefusedError: 409, PanthootError: 422}


def create_app(hq: Hq) -> FastAPI:
    # FastAPI's own documentation pages load scripts from a CDN.
    app = FastAPI(title="panthoot HQ", version="1", openapi_url=f"{API}/openapi.json", docs_url=None, redoc_url=None)
    app.state.hq = hq
    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
    for router in (sign_in.router, stream.page_router, monitoring.router):
        app.include_router(router, include_in_schema=False)
    for router in pages.ROUTERS:
        app.include_router(router, include_in_schema=False, dependencies=[Depends(note_what_is_seen)])
    for router in api.ROUTERS:
        app.include_router(router, prefix=API, dependencies=[Depends(heed_precondition, scope="function")])
    app.include_router(stream.router, prefix=API)
    for kind in (PanthootError, HTTPException, RequestValidationError, OperationalError):
        app.add_exception_handler(kind, _explain)
    app.add_middleware(GZipMiddleware, compresslevel=4)
    app.add_middleware(Gate, accounts=hq.accounts)
    return app


def _explain(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        status, detail = error.status_code, error.detail
    elif isinstance(error, RequestValidationError):
        status, detail = 422, "; ".join(f"{fault['loc'][-1]}: {fault['msg']}" for fault in error.errors()[:3])
    elif isinstance(error, OperationalError):
        status, detail = 503, "HQ cannot use its database. Is the disk full? Nothing was changed."
    else:
        status, detail = next(status for kind, status in _STATUSES.items() if isinstance(error, kind)), str(error)
    detail = told(detail.encode(errors="replace").decode())
    if is_page(request):
        return render(request, "error", status, detail=detail)
    return JSONResponse({"detail": detail} | _way_to_insist(error), status)


def _way_to_insist(error: Exception) -> dict[str, object]:
    """The headers with which the same request goes through, if its user so chooses."""
    if isinstance(error, StaleError):
        return {"insist": {"Panthoot-Seen": str(error.latest)}}
    return {"insist": {"Panthoot-Ask": "false"}} if isinstance(error, DoubtError) else {}
