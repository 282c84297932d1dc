"""Signing in, by a one-time link or a password, and out."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response
from fastapi.responses import RedirectResponse

from panthoot_cloud.accounts import LIFETIMES, TooManyAttemptsError
from panthoot_cloud.web.context import ThisHq, cookie_name, templates

router = APIRouter()


@router.get("/sign-in")
def by_link(request: Request, hq: ThisHq, token: str = "") -> Response:
    if session := hq.accounts.sign_in_by_link(token):
        return _enter(request, session)
    if hq.accounts.user_of(request.cookies.get(cookie_name(request), "")):
        return RedirectResponse("/", 303)
    return _form(request, "That link has been used or has expired.", 403) if token else _form(request)


@router.post("/sign-in")
def by_password(
    request: Request, hq: ThisHq, name: Annotated[str, Form()], password: Annotated[str, Form()]
) -> Response:
    try:
        session = hq.accounts.sign_in(name, password)
    except TooManyAttemptsError as error:
        return _form(request, str(error), 429)
    return _enter(request, session) if session else _form(request, "The name or the password is wrong.", 403)


@router.post("/sign-out")
def sign_out(request: Request, hq: ThisHq) -> Response:
    if session := request.cookies.get(cookie_name(request)):
        hq.accounts.sign_out(session)
    response = RedirectResponse("/sign-in", 303)
    response.delete_cookie(cookie_name(request))
    return response


def _enter(request: Request, session: str) -> Response:
    response = RedirectResponse("/", 303)
    seconds = int(LIFETIMES["session"].total_seconds())
    response.set_cookie(cookie_name(request), session, seconds, httponly=True, secure=request.url.scheme == "https")
    return response


def _form(request: Request, problem: str = "", status: int = 200) -> Response:
    return templates.TemplateResponse(request, "sign_in.html", {"problem": problem}, status)
