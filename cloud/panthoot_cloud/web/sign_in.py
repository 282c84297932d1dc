"""Signing in, by a one-time link or a password, and out."""

import re
from typing import Annotated

from fastapi import APIRouter, Form, Request, Response
from fastapi.responses import RedirectResponse

from panthoot_cloud.accounts import LIFETIMES, TooManyAttemptsError
from panthoot_cloud.web.context import ThisHq
from panthoot_cloud.web.gate import cookie_name
from panthoot_cloud.web.rendering import render

router = APIRouter()

Field = Annotated[str, Form()]


@router.get("/sign-in")
def by_link(request: Request, hq: ThisHq, token: str = "", then: str = "/") -> Response:
    if token and (session := hq.accounts.sign_in_by_link(token)):
        return with_session(request, RedirectResponse("/", 303), session)
    if request.state.person:
        return RedirectResponse("/", 303)
    return _form(request, then, "That link has been used or has expired.", 403) if token else _form(request, then)


@router.post("/sign-in")
def by_password(request: Request, hq: ThisHq, name: Field = "", password: Field = "", then: Field = "/") -> Response:
    try:
        if not hq.accounts.is_password(name, password, address_of(request)):
            return _form(request, then, "The name or the password is wrong.", 403)
    except TooManyAttemptsError as error:
        return _form(request, then, str(error), 429)
    own_page = then if re.fullmatch(r"/(\w[\w/-]*)?(\?[\w=&%+.-]*)?", then, re.ASCII) else "/"
    return with_session(request, RedirectResponse(own_page, 303), hq.accounts.new_session(name.replace("\0", "")))


@router.post("/sign-out")
def sign_out(request: Request, hq: ThisHq) -> Response:
    hq.accounts.sign_out(request.cookies.get(cookie_name(request), ""))
    response = RedirectResponse("/sign-in", 303)
    response.delete_cookie(cookie_name(request))
    return response


def address_of(request: Request) -> str:
    return request.client.host if request.client else ""


def with_session(request: Request, response: Response, session: str) -> Response:
    seconds = int(LIFETIMES["session"].total_seconds())
    response.set_cookie(cookie_name(request), session, seconds, httponly=True, secure=request.url.scheme == "https")
    return response


def _form(request: Request, then: str, problem: str = "", status: int = 200) -> Response:
    return render(request, "sign_in", status, problem=problem, then=then)
