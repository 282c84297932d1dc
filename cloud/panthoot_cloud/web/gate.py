"""What every request passes first, before a byte of its body is read. All is shut but what is named here."""

from urllib.parse import urlencode, urlsplit

from fastapi import HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse, RedirectResponse
from sqlalchemy.exc import OperationalError
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from panthoot_cloud.accounts.users import Accounts, Person
from panthoot_cloud.languages import speaking
from panthoot_cloud.web import language
from panthoot_cloud.web.rendering import STYLE_HASH

OPEN = ("/sign-in", "/language", "/health")

MAX_OPEN_BYTES = 10_000
MAX_BODY_BYTES = 2_000_000
MAX_UPLOAD_BYTES = 200_000_000

_HEADERS = {
    "Content-Security-Policy": f"default-src 'self'; style-src 'self' '{STYLE_HASH}'; img-src 'self' data:; "
    "frame-ancestors 'none'; form-action 'self'; base-uri 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class Gate:
    def __init__(self, app: ASGIApp, accounts: Accounts) -> None:
        self._app = app
        self._accounts = accounts

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        request, taken = Request(scope), 0
        is_upload = request.headers.get("content-type", "").startswith("multipart/form-data")
        limit = MAX_OPEN_BYTES if scope["path"] in OPEN else MAX_UPLOAD_BYTES if is_upload else MAX_BODY_BYTES
        too_large = HTTPException(413, f"This request may hold {limit / 1e6:g} MB at most.")

        async def limited() -> Message:
            nonlocal taken
            message = await receive()
            if (taken := taken + len(message.get("body", b""))) > limit:
                raise too_large
            return message

        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                if scope["path"].startswith("/static/"):  # their addresses change with their content
                    headers["Cache-Control"] = "private, max-age=31536000"
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        refusal = await self._refusal(request)
        if not refusal and int(request.headers.get("content-length", 0)) > limit:
            refusal = JSONResponse({"detail": too_large.detail}, too_large.status_code)
        is_read = is_page(request) or scope["path"] == "/events"
        with speaking(language.of_page(request) if is_read else language.of_call(request)):
            await (refusal or self._app)(scope, limited, with_headers)

    async def _refusal(self, request: Request) -> Response | None:
        try:
            person = request.state.person = await run_in_threadpool(who_is, request, self._accounts)
        except OperationalError:
            return JSONResponse({"detail": "HQ cannot reach its database."}, 503)
        if person is None and request.scope["path"] not in OPEN:
            if request.method == "GET" and is_page(request):
                here = request.scope["path"] + (f"?{request.url.query}" if request.url.query else "")
                return RedirectResponse("/sign-in" + (f"?{urlencode({'then': here})}" if here != "/" else ""), 303)
            return JSONResponse({"detail": "Sign in first, or send an API token."}, 401, {"WWW-Authenticate": "Bearer"})
        if request.method not in ("GET", "HEAD") and _may_be_forged(request):
            return JSONResponse({"detail": "Changes must come from HQ's own pages, or carry an API token."}, 403)
        if "\0" in request.scope["path"] or "%00" in request.url.query:
            return JSONResponse({"detail": "The address holds a NUL character."}, 422)
        return None


def who_is(request: Request, accounts: Accounts) -> Person | None:
    if token := _bearer(request):
        return accounts.holder_of(token, "api")
    session = request.cookies.get(cookie_name(request))
    return accounts.holder_of(session, "session") if session else None


def cookie_name(request: Request) -> str:
    """Browsers share cookies between the ports of a host, and two HQs there must not sign each other out."""
    return f"panthoot_{request.url.port or 'hq'}"


def is_page(request: Request) -> bool:
    return not request.scope["path"].startswith(("/api/", "/static/", "/events", "/metrics", "/health"))


def _bearer(request: Request) -> str:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


def _may_be_forged(request: Request) -> bool:
    """A browser sends our cookie from any page of this host, on any port, and says which in these headers."""
    if site := request.headers.get("sec-fetch-site"):
        return site != "same-origin"
    if origin := request.headers.get("origin"):
        return urlsplit(origin).netloc != request.headers.get("host")
    return not _bearer(request) and request.scope["path"] not in OPEN
