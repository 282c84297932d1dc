"""One's own password and tokens, and, for admins, everybody's account."""

from typing import Annotated

from fastapi import APIRouter, Body, Request, Response
from pydantic import BaseModel

from panthoot_cloud.store.tables import Role
from panthoot_cloud.web.context import Admin, Anyone, Filled, ThisHq
from panthoot_cloud.web.sign_in import with_session
from panthoot_cloud.web.views import Done
from panthoot_core.protocol.fields import Words

router = APIRouter(tags=["accounts"])


class UserView(BaseModel, from_attributes=True):
    name: str
    role: Role


class Me(UserView):
    has_password: bool
    tokens: list[str]
    """Their labels."""


class UserChange(Filled):
    name: Words
    role: Role | None = None
    password: Words | None = None
    new: bool = False
    """If so, a name that is taken is refused."""


class NewToken(Done):
    token: str
    """Shown only this once."""


@router.get("/me")
def read_me(hq: ThisHq, person: Anyone) -> Me:
    accounts, name = hq.accounts, person.name
    return Me(**person._asdict(), has_password=accounts.has_password(name), tokens=accounts.api_token_labels(name))


@router.post("/me/password")
def change_password(
    request: Request,
    response: Response,
    hq: ThisHq,
    person: Anyone,
    password: Annotated[Words, Body()],
    present: Annotated[Words, Body()] = "",
) -> Done:
    """It signs out every other browser, and revokes your API tokens."""
    summary = hq.accounts.change_password(person.name, present, password)
    with_session(request, response, hq.accounts, hq.accounts.new_session(person.name))
    return Done(summary=summary)


@router.post("/me/tokens")
def add_token(hq: ThisHq, person: Anyone, label: Annotated[Words, Body(embed=True)]) -> NewToken:
    return NewToken(summary="made a token", token=hq.accounts.new_api_token(person.name, label))


@router.delete("/me/tokens")
def revoke_token(hq: ThisHq, person: Anyone, label: Words) -> Done:
    hq.accounts.revoke_api_token(person.name, label)
    return Done(summary="revoked the token")


@router.get("/users")
def list_users(hq: ThisHq, _: Admin) -> list[UserView]:
    return [UserView.model_validate(user) for user in hq.accounts.users()]


@router.post("/users")
def save_user(hq: ThisHq, admin: Admin, user: UserChange) -> Done:
    """Add one, or change their role or password. A new password ends their sessions and revokes their API tokens."""
    return Done(summary=hq.accounts.save_user(user.name, user.password, user.role, by=admin.name, is_new=user.new))


@router.delete("/users")
def remove_user(hq: ThisHq, admin: Admin, name: Words) -> Done:
    """Their decisions stay."""
    return Done(summary=hq.accounts.remove_user(name, by=admin.name))
