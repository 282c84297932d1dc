"""Users, their roles and passwords, sign-in links, browser sessions and API tokens."""

import hashlib
import secrets
import threading
import time
from collections import deque
from datetime import timedelta
from typing import Literal, NamedTuple, get_args

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError
from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from panthoot_cloud import names
from panthoot_cloud.errors import NotFoundError, RefusedError
from panthoot_cloud.store import Store
from panthoot_cloud.store.tables import Role, Token, User, now
from panthoot_core.errors import PanthootError

Purpose = Literal["link", "session", "api"]

FIRST_USER = "admin"
ROLES: tuple[Role, ...] = get_args(Role)
LIFETIMES: dict[Purpose, timedelta] = {
    "link": timedelta(days=1),
    "session": timedelta(days=30),
    "api": timedelta(days=3650),
}
MIN_PASSWORD_LENGTH = 10

MAX_FAILURES = 10
FAILURE_SECONDS = 600
"""For one name, and from one address."""


class TooManyAttemptsError(PanthootError):
    pass


class Person(NamedTuple):
    name: str
    role: Role

    def may(self, role: Role) -> bool:
        return ROLES.index(self.role) >= ROLES.index(role)


class Accounts:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._hasher = PasswordHasher()
        self._failures: deque[tuple[float, str, str]] = deque(maxlen=10_000)
        self._checking = threading.Lock()  # a check takes 64 MB, and parallel guesses must count too

    def save_user(self, name: str, password: str | None, role: Role | None = None) -> Person:
        """Add or change one. A new password signs them out everywhere. A new user is a reviewer unless told."""
        if password is not None and len(password) < MIN_PASSWORD_LENGTH:
            raise RefusedError(f"A password needs at least {MIN_PASSWORD_LENGTH} characters.")
        name, hashed = names.key(names.clean(name)), password and self._hasher.hash(password)
        with self._store.writing() as session:
            if (user := session.get(User, name)) is None:
                if not hashed:
                    raise RefusedError(f"There is no user {name} yet. Give a password to add one.")
                session.add(user := User(name=name, role=role or ("admin" if name == FIRST_USER else "reviewer")))
            elif role not in (None, "admin"):
                _require_another_admin(session, user)
            user.role, user.password_hash = role or user.role, hashed or user.password_hash
            if hashed:
                session.execute(delete(Token).filter_by(user_name=name).where(Token.purpose != "api"))
            return Person(user.name, user.role)

    def remove_user(self, name: str) -> None:
        with self._store.writing() as session:
            _require_another_admin(session, user := _user(session, name))
            session.execute(delete(Token).filter_by(user_name=user.name))
            session.delete(user)

    def has_password(self, name: str) -> bool:
        with self._store.reading() as session:
            return bool(_user(session, name).password_hash)

    def new_link(self) -> str:
        """A token that signs the first user in, once."""
        with self._store.writing() as session:
            session.merge(User(name=FIRST_USER, role="admin"))
            session.flush()
            return _issue(session, FIRST_USER, "link")

    def new_session(self, name: str) -> str:
        with self._store.writing() as session:
            return _issue(session, _user(session, name).name, "session")

    def new_api_token(self, name: str, label: str) -> str:
        """It can do what its user can, and replaces their token of the same label."""
        with self._store.writing() as session:
            name, label = _user(session, name).name, names.clean(label)
            session.execute(delete(Token).filter_by(user_name=name, label=label))
            return _issue(session, name, "api", label)

    def revoke_api_token(self, name: str, label: str) -> None:
        with self._store.writing() as session:
            if not session.scalar(
                delete(Token).filter_by(user_name=names.key(name), label=label).returning(Token.hash)
            ):
                raise NotFoundError(f"{name} has no token called {label!r}.")

    def sign_in_by_link(self, link: str) -> str | None:
        """A session's token, if the link is good."""
        if self.holder_of(link, "link") is None:  # checked first, so that guessing takes no write lock
            return None
        with self._store.writing() as session:
            name = session.scalar(delete(Token).filter_by(hash=_hash(link)).returning(Token.user_name))
            return _issue(session, name, "session") if name else None

    def is_password(self, name: str, password: str, address: str) -> bool:
        name = names.key(name.replace("\0", ""))
        with self._checking:
            attempt = time.monotonic()
            recent = [failure for failure in self._failures if attempt - failure[0] < FAILURE_SECONDS]
            if max(sum(each[1] == name for each in recent), sum(each[2] == address for each in recent)) >= MAX_FAILURES:
                raise TooManyAttemptsError(f"Too many wrong passwords. Wait {FAILURE_SECONDS // 60} minutes.")
            with self._store.reading() as session:
                stored = session.scalar(select(User.password_hash).filter_by(name=name))
            try:
                if stored:
                    return self._hasher.verify(stored, password)
                self._hasher.hash(password)  # an unknown name takes as long as a wrong password
            except VerificationError:
                pass
            self._failures.append((attempt, name, address))
            return False

    def sign_out(self, token: str) -> None:
        with self._store.writing() as session:
            session.execute(delete(Token).filter_by(hash=_hash(token), purpose="session"))

    def holder_of(self, token: str, purpose: Purpose) -> Person | None:
        query = select(User.name, User.role).join(Token).where(Token.hash == _hash(token), Token.purpose == purpose)
        with self._store.reading() as session:
            found = session.execute(query.where(Token.expires_at > now())).first()
        return Person(*found) if found else None


def _user(session: Session, name: str) -> User:
    if (user := session.get(User, names.key(name))) is None:
        raise NotFoundError(f"There is no user {name}.")
    return user


def _require_another_admin(session: Session, user: User) -> None:
    if user.role == "admin" and not session.scalar(
        select(User.name).where(User.role == "admin", User.name != user.name)
    ):
        raise RefusedError(f"{user.name} is the only admin. Make another first.")


def _issue(session: Session, name: str, purpose: Purpose, label: str | None = None) -> str:
    token = secrets.token_urlsafe(24)
    session.execute(delete(Token).where(Token.expires_at < now()))
    expires_at = now() + LIFETIMES[purpose]
    session.add(Token(hash=_hash(token), purpose=purpose, user_name=name, expires_at=expires_at, label=label))
    return token


def _hash(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()
