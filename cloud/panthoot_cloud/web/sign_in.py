"""What needs no account: signing in, by a one-time link or a password, and out, and choosing the language."""

import asyncio
import re
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated

from fastapi import APIRouter, Form, Request, Response
from fastapi.responses import RedirectResponse

from panthoot_cloud.accounts.passwords import TooManyAttemptsError
from panthoot_cloud.accounts.users import LIFETIMES, Accounts
from panthoot_cloud.languages import Language
from panthoot_cloud.web.context import ThisHq
from panthoot_cloud.web.gate import cookie_name
from panthoot_cloud.web.language import COOKIE
from panthoot_cloud.web.rendering import render

router = APIRouter()

Field = Annotated[str, Form()]

MARK_SECONDS = 400 * 86_400
"""The longest that browsers keep a cookie."""

_CHECKER = ThreadPoolExecutor(1, "passwords")
"""Sign-ins queue here, so that a flood of them takes no thread from the pages."""


@router.get("/sign-in")
def by_link(request: Request, hq: ThisHq, token: str = "", then: str = "/") -> Response:
    if token and (session := hq.accounts.sign_in_by_link(token)):
        return with_session(request, RedirectResponse("/", 303), hq.accounts, session)
    if request.state.person:
        return RedirectResponse("/", 303)
    return _form(request, then, "That link has been used or has expired.", 403) if token else _form(request, then)


@router.post("/sign-in")
async def by_password(
    request: Request, hq: ThisHq, name: Field = "", password: Field = "", then: Field = "/"
) -> Response:
    def answer() -> Response:
        try:
            session = hq.accounts.sign_in_by_password(name, password, request.cookies.get(_mark_name(request), ""))
        except TooManyAttemptsError as error:
            return _form(request, then, str(error), 429)
        if session is None:
            return _form(request, then, "The name or the password is wrong.", 403)
        return with_session(request, _to_own_page(then), hq.accounts, session)

    return await asyncio.wrap_future(_CHECKER.submit(answer))


@router.post("/sign-out")
def sign_out(request: Request, hq: ThisHq) -> Response:
    hq.accounts.sign_out(request.cookies.get(cookie_name(request), ""))
    response = RedirectResponse("/sign-in", 303)
    response.delete_cookie(cookie_name(request))
    return response


@router.post("/language")
def choose_language(request: Request, language: Annotated[Language, Form()]) -> Response:
    """For this browser, which goes back to the page that it was on."""
    response = _to_own_page(re.sub(r"^https?://[^/]*", "", request.headers.get("referer", "")))
    response.set_cookie(COOKIE, language, MARK_SECONDS, httponly=True, secure=request.url.scheme == "https")
    return response


def _to_own_page(address: str) -> Response:
    return RedirectResponse(address if re.fullmatch(r"/(\w[\w/-]*)?(\?[\w=&%+.-]*)?", address, re.ASCII) else "/", 303)


def with_session(request: Request, response: Response, accounts: Accounts, session: str) -> Response:
    seconds, secure = int(LIFETIMES["session"].total_seconds()), request.url.scheme == "https"
    response.set_cookie(cookie_name(request), session, seconds, httponly=True, secure=secure)
    mark = accounts.mark_for(session)
    response.set_cookie(_mark_name(request), mark, MARK_SECONDS, path="/sign-in", httponly=True, secure=secure)
    return response


def _mark_name(request: Request) -> str:
    return f"{cookie_name(request)}_familiar"


def _form(request: Request, then: str, problem: str = "", status: int = 200) -> Response:
    return render(request, "sign_in", status, problem=problem, then=then)
