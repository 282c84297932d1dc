"""What a request handler can ask for."""

import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from fastapi import Depends, Request
from fastapi.templating import Jinja2Templates
from pydantic import Field
from sqlalchemy.orm import Session

from panthoot_cloud.accounts import Accounts
from panthoot_cloud.species.refiner import Refiner
from panthoot_cloud.store import Store
from panthoot_core.models import Models

templates = Jinja2Templates(Path(__file__).with_name("templates"))

Id = Annotated[int, Field(ge=0, lt=2**31)]


@dataclass(frozen=True)
class Hq:
    store: Store
    accounts: Accounts
    models: Callable[[], Models]
    refiner: Refiner
    stop: threading.Event


class SignedOutError(Exception):
    pass


def cookie_name(request: Request) -> str:
    """Browsers share cookies between the ports of a host, and two HQs there must not sign each other out."""
    return f"panthoot_{request.url.port or 'hq'}"


def _hq(request: Request) -> Hq:
    hq: Hq = request.app.state.hq
    return hq


ThisHq = Annotated[Hq, Depends(_hq)]


def signed_in(request: Request, hq: ThisHq) -> str:
    if user := hq.accounts.user_of(request.cookies.get(cookie_name(request), "")):
        return user
    raise SignedOutError


def _reading(hq: ThisHq) -> Iterator[Session]:
    with hq.store.reading() as session:
        yield session


UserName = Annotated[str, Depends(signed_in)]
Reading = Annotated[Session, Depends(_reading, scope="function")]
