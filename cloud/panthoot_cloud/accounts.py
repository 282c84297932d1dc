"""Users, their passwords, sign-in links and browser sessions."""

import hashlib
import secrets
import time
from collections import deque
from datetime import timedelta
from typing import Literal

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError
from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from panthoot_cloud.store import Store
from panthoot_cloud.store.tables import Token, User, now
from panthoot_core.errors import PanthootError

Purpose = Literal["link", "session"]

FIRST_USER = "admin"
LIFETIMES: dict[Purpose, timedelta] = {"link": timedelta(days=1), "session": timedelta(days=30)}
MIN_PASSWORD_LENGTH = 10
MAX_FAILURES_PER_MINUTE = 10


class TooManyAttemptsError(PanthootError):
    pass


class Accounts:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._hasher = PasswordHasher()
        self._failures: deque[float] = deque(maxlen=MAX_FAILURES_PER_MINUTE)

    def set_password(self, name: str, password: str) -> None:
        """Add the user if need be, and sign them out everywhere."""
        if not name.strip() or len(password) < MIN_PASSWORD_LENGTH:
            raise PanthootError(f"A user needs a name, and a password of at least {MIN_PASSWORD_LENGTH} characters.")
        with self._store.writing() as session:
            session.merge(User(name=_normal(name), password_hash=self._hasher.hash(password)))
            session.execute(delete(Token).filter_by(user_name=_normal(name)))

    def new_link(self) -> str:
        """A token that signs the first user in, once."""
        with self._store.writing() as session:
            if session.get(User, FIRST_USER) is None:
                session.add(User(name=FIRST_USER))
                session.flush()
            return _issue(session, FIRST_USER, "link")

    def sign_in_by_link(self, link: str) -> str | None:
        """A session's token, if the link is good."""
        if self._find(link, "link") is None:  # checked first, so that guessing takes no write lock
            return None
        with self._store.writing() as session:
            name = session.scalar(delete(Token).filter_by(hash=_hash(link)).returning(Token.user_name))
            return _issue(session, name, "session") if name else None

    def sign_in(self, name: str, password: str) -> str | None:
        """A session's token, if the password is right."""
        attempt = time.monotonic()
        if len(self._failures) == MAX_FAILURES_PER_MINUTE and attempt - self._failures[0] < 60:
            raise TooManyAttemptsError("Too many failed attempts. Wait a minute.")
        self._failures.append(attempt)  # before the slow check, so that parallel guesses count too
        with self._store.reading() as session:
            stored = session.scalar(select(User.password_hash).filter_by(name=_normal(name)))
        try:
            # An unknown name takes as long as a wrong password.
            self._hasher.verify(stored or self._hasher.hash(secrets.token_hex()), password)
        except VerificationError:
            return None
        self._failures.pop()
        with self._store.writing() as session:
            return _issue(session, _normal(name), "session")

    def sign_out(self, token: str) -> None:
        with self._store.writing() as session:
            session.execute(delete(Token).filter_by(hash=_hash(token)))

    def user_of(self, token: str) -> str | None:
        return self._find(token, "session")

    def _find(self, token: str, purpose: Purpose) -> str | None:
        query = select(Token.user_name).filter_by(hash=_hash(token), purpose=purpose).where(Token.expires_at > now())
        with self._store.reading() as session:
            return session.scalar(query)


def _issue(session: Session, name: str, purpose: Purpose) -> str:
    token = secrets.token_urlsafe(24)
    session.execute(delete(Token).where(Token.expires_at < now()))
    session.add(Token(hash=_hash(token), purpose=purpose, user_name=name, expires_at=now() + LIFETIMES[purpose]))
    return token


def _hash(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


def _normal(name: str) -> str:
    return name.replace("\0", "").strip().casefold()
