"""Users and their roles, sign-in links, browser sessions and API tokens. Each change of an account is logged."""

import hashlib
import secrets
from datetime import timedelta
from typing import Literal, NamedTuple, get_args

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from panthoot_cloud import names
from panthoot_cloud.accounts.passwords import Passwords, browser_mark, is_mark
from panthoot_cloud.decisions.conflicts import Values, account_of, actions_since, present_precondition
from panthoot_cloud.errors import ForbiddenError, NotFoundError, RefusedError, StaleError
from panthoot_cloud.store import Store
from panthoot_cloud.store.tables import Action, Role, Token, User, now

Purpose = Literal["link", "session", "api"]

FIRST_USER = "admin"
ROLES: tuple[Role, ...] = get_args(Role)
LIFETIMES: dict[Purpose, timedelta] = {
    "link": timedelta(days=1),
    "session": timedelta(days=30),
    "api": timedelta(days=3650),
}

MAX_FAILURES = 10
FAILURE_SECONDS = 600
"""Wrong passwords for one name."""

ACCOUNT = "account"
"""The kind of these changes in the log."""

_ADMINS = select(User.name).filter_by(role="admin")


class Person(NamedTuple):
    name: str
    role: Role

    def may(self, role: Role) -> bool:
        return ROLES.index(self.role) >= ROLES.index(role)


class Accounts:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._passwords = Passwords(MAX_FAILURES, FAILURE_SECONDS)

    def save_user(
        self,
        name: str,
        password: str | None,
        role: Role | None = None,
        *,
        by: str | None = None,
        is_new: bool = False,
    ) -> str:
        """Add or change one, and say what was done. A new password ends all their sessions, links and API tokens.

        `by` is who does it, if not the user. With `is_new`, a name that is taken is refused.
        """
        name, hashed = names.key(names.clean(name)), None if password is None else self._passwords.hash(password)
        with self._store.writing() as session:
            if (user := session.get(User, name)) and is_new:
                raise RefusedError(f"There is already a user {name}. Choose another name, or change that user.")
            before = _seen(session, name, user)
            done = _change_user(session, user, hashed, role) if user else [_add_user(session, name, hashed, role)]
            return _log(session, by or name, " and ".join(done), before) if done else f"left {name} unchanged"

    def remove_user(self, name: str, *, by: str) -> str:
        with self._store.writing() as session:
            _require_another_admin(session, user := _user(session, name))
            before = _seen(session, user.name, user)
            session.execute(delete(Token).filter_by(user_name=user.name))
            session.delete(user)
            return _log(session, by, f"removed the user {user.name}", before)

    def users(self) -> list[Person]:
        with self._store.reading() as session:
            return [Person(*row) for row in session.execute(select(User.name, User.role).order_by(User.name))]

    def change_password(self, name: str, present: str, new: str) -> str:
        """Of a user who is signed in."""
        if (stored := self._stored_password(name)) and not self._passwords.check(
            name, stored, present, is_familiar=True
        ):
            raise ForbiddenError("Your present password is wrong.")
        return self.save_user(name, new)

    def has_password(self, name: str) -> bool:
        with self._store.reading() as session:
            return bool(_user(session, name).password_hash)

    def new_link(self, name: str = FIRST_USER) -> str:
        """A token that signs a user in, once. An HQ without an admin gets the first user."""
        with self._store.writing() as session:
            if not session.scalar(_ADMINS):
                session.merge(User(name=FIRST_USER, role="admin"))
            return _issue(session, _user(session, name).name, "link")

    def first_link(self) -> str | None:
        """None once the first user is removed: a link in HQ's log must not sign in as somebody else."""
        try:
            return self.new_link()
        except NotFoundError:
            return None

    def new_session(self, name: str) -> str:
        with self._store.writing() as session:
            return _issue(session, _user(session, name).name, "session")

    def new_api_token(self, name: str, label: str, *, by: str | None = None) -> str:
        """It can do what its user can, and replaces their token of the same label."""
        with self._store.writing() as session:
            name, label = _user(session, name).name, names.clean(label)
            session.execute(delete(Token).filter_by(user_name=name, label=label))
            _log(session, by or name, f"made the API token “{label}” of {name}")
            return _issue(session, name, "api", label)

    def api_token_labels(self, name: str) -> list[str]:
        labels = select(Token.label).filter_by(user_name=name, purpose="api").order_by(Token.label)
        with self._store.reading() as session:
            return [label or "" for label in session.scalars(labels)]

    def revoke_api_token(self, name: str, label: str) -> None:
        with self._store.writing() as session:
            if not session.scalar(
                delete(Token).filter_by(user_name=names.key(name), label=label).returning(Token.hash)
            ):
                raise NotFoundError(f"{name} has no token called {label!r}.")
            _log(session, name, f"revoked the API token “{label}” of {name}")

    def sign_in_by_link(self, link: str) -> str | None:
        """A session's token, if the link is good."""
        if self.holder_of(link, "link") is None:  # checked first, so that guessing takes no write lock
            return None
        with self._store.writing() as session:
            name = session.scalar(delete(Token).filter_by(hash=_hash(link)).returning(Token.user_name))
            return _issue(session, name, "session") if name else None

    def sign_in_by_password(self, name: str, password: str, mark: str) -> str | None:
        """A session's token, if the password is right. `mark` is what the browser kept of its last sign-in."""
        stored = self._stored_password(name := names.key(name.replace("\0", "")))
        if not self._passwords.check(name, stored, password, is_familiar=is_mark(mark, stored)):
            return None
        with self._store.writing() as session:  # the password may have been reset during the check
            is_present = session.scalar(select(User.name).filter_by(name=name, password_hash=stored))
            return _issue(session, name, "session") if is_present else None

    def mark_for(self, token: str) -> str:
        """For the browser that holds this session to keep."""
        with self._store.reading() as session:
            return browser_mark(session.scalar(select(User.password_hash).join(Token).filter_by(hash=_hash(token))))

    def sign_out(self, token: str) -> None:
        with self._store.writing() as session:
            session.execute(delete(Token).filter_by(hash=_hash(token), purpose="session"))

    def holder_of(self, token: str, purpose: Purpose) -> Person | None:
        query = select(User.name, User.role).join(Token).where(Token.hash == _hash(token), Token.purpose == purpose)
        with self._store.reading() as session:
            found = session.execute(query.where(Token.expires_at > now())).first()
        return Person(*found) if found else None

    def _stored_password(self, name: str) -> str | None:
        with self._store.reading() as session:
            return session.scalar(select(User.password_hash).filter_by(name=name))


def sign_in_address(host: str, port: int, link: str | None) -> str:
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://{f'[{host}]' if ':' in host else host}:{port}/sign-in{f'?token={link}' if link else ''}"


def _add_user(session: Session, name: str, hashed: str | None, role: Role | None) -> str:
    if not hashed:
        raise RefusedError(f"There is no user {name} yet. Give a password to add one.")
    role = role or ("admin" if name == FIRST_USER and not session.scalar(_ADMINS) else "reviewer")
    session.add(User(name=name, password_hash=hashed, role=role))
    return f"added the user {name}, with the role of {role}"


def _change_user(session: Session, user: User, hashed: str | None, role: Role | None) -> list[str]:
    done = []
    if role and role != user.role:
        _require_another_admin(session, user)
        done.append(f"changed the role of {user.name} from {user.role} to {role}")
        user.role = role
    if hashed:
        user.password_hash = hashed
        ended = session.scalars(delete(Token).filter_by(user_name=user.name).returning(Token.purpose)).all()
        revoked = f", which revoked {names.counted(ended.count('api'), 'API token')}" if "api" in ended else ""
        done.append(f"set a new password for {user.name}{revoked}")
    return done


def _seen(session: Session, name: str, user: User | None) -> Values:
    """The user as the log remembers them. A caller who has not seen their latest change is refused."""
    values = {"role": user.role, "password": _hash(user.password_hash or "")[:8]} if user else {}
    rows, seen = {User.__tablename__: {name: values}}, present_precondition().seen
    if seen is not None and (unseen := actions_since(session, seen, rows)):
        raise StaleError(account_of(unseen), unseen[-1].id)
    return rows


def _user(session: Session, name: str) -> User:
    if (user := session.get(User, names.key(name))) is None:
        admins = ", ".join(sorted(session.scalars(_ADMINS))) or "none yet"
        raise NotFoundError(f"There is no user {name}. Give another name; the admins are: {admins}.")
    return user


def _require_another_admin(session: Session, user: User) -> None:
    if user.role == "admin" and not session.scalar(_ADMINS.where(User.name != user.name)):
        raise RefusedError(f"{user.name} is the only admin. Make another first.")


def _log(session: Session, actor: str, summary: str, before: Values | None = None) -> str:
    session.add(Action(kind=ACCOUNT, summary=summary, actor=actor, before=before or {}))
    return summary


def _issue(session: Session, name: str, purpose: Purpose, label: str | None = None) -> str:
    token = secrets.token_urlsafe(24)
    session.execute(delete(Token).where(Token.expires_at < now()))
    expires_at = now() + LIFETIMES[purpose]
    session.add(Token(hash=_hash(token), purpose=purpose, user_name=name, expires_at=expires_at, label=label))
    return token


def _hash(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()
