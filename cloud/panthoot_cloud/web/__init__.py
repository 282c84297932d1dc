"""HQ's pages and API. All but signing in needs a user."""

import threading
from collections.abc import Awaitable, Callable
from pathlib import Path
from urllib.parse import urlsplit

from fastapi import Depends, FastAPI, Request, Response
from fastapi.responses import JSONResponse, RedirectResponse
from fastapi.staticfiles import StaticFiles

from panthoot_cloud.accounts import Accounts
from panthoot_cloud.individuals.changes import CatalogueError, NotFoundError
from panthoot_cloud.species.refiner import Refiner
from panthoot_cloud.store import Store
from panthoot_cloud.web import actions, live, records, sign_in, species
from panthoot_cloud.web.context import Hq, SignedOutError, signed_in
from panthoot_core.models import Models

API = "/api/v1"

_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'; form-action 'self'; base-uri 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
}


def create_app(store: Store, models: Callable[[], Models], refiner: Refiner, stop: threading.Event) -> FastAPI:
    # FastAPI's own documentation pages load scripts from a CDN.
    app = FastAPI(title="panthoot HQ", version="1", openapi_url=None)
    app.state.hq = Hq(store, Accounts(store), models, refiner, stop)
    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
    app.include_router(sign_in.router, include_in_schema=False)
    private = [Depends(signed_in)]
    app.include_router(live.router, dependencies=private, include_in_schema=False)
    for router in (records.router, actions.router, species.router):
        app.include_router(router, prefix=API, dependencies=private)
    app.add_api_route(f"{API}/openapi.json", lambda: app.openapi(), dependencies=private, include_in_schema=False)
    app.middleware("http")(_guard)
    app.exception_handler(SignedOutError)(_signed_out)
    app.exception_handler(CatalogueError)(_refused)
    return app


async def _guard(request: Request, respond: Callable[[Request], Awaitable[Response]]) -> Response:
    """A browser sends our cookie from any page of this host, on any port, so changes must come from our own."""
    origin = request.headers.get("origin")
    if request.method not in ("GET", "HEAD") and origin and urlsplit(origin).netloc != request.headers.get("host"):
        return JSONResponse({"detail": "The request comes from another site."}, 403)
    response = await respond(request)
    response.headers.update(_HEADERS)
    return response


def _signed_out(request: Request, _: SignedOutError) -> Response:
    if request.url.path == "/":
        return RedirectResponse("/sign-in", 303)
    return JSONResponse({"detail": "Sign in first."}, 401)


def _refused(_: Request, error: CatalogueError) -> Response:
    return JSONResponse({"detail": str(error)}, 404 if isinstance(error, NotFoundError) else 409)
