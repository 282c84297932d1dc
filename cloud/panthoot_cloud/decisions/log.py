"""The log of what people did, and of the hidden things that they saw."""

from collections.abc import Iterable
from datetime import timedelta

from sqlalchemy import select
from sqlalchemy.orm import Session, undefer

from panthoot_cloud.decisions.changes import changing
from panthoot_cloud.store import Store
from panthoot_cloud.store.batches import newest_first
from panthoot_cloud.store.tables import Action, now

ONE_VIEWING = timedelta(hours=1)
"""A browser asks for a clip in many pieces, which are logged as one."""


def latest_actions(session: Session, before: int, limit: int) -> Iterable[Action]:
    """With what each overwrote, which may be large, so they are read a few at a time."""
    query = newest_first(Action, before, limit).options(undefer(Action.before))
    return session.scalars(query.execution_options(yield_per=10))


def log_access(store: Store, actor: str, summary: str) -> None:
    with changing(store, actor) as change:
        change.commit("access", summary)


def log_viewing(store: Store, actor: str, summary: str) -> None:
    logged = select(Action.id).filter_by(actor=actor, summary=summary).where(Action.at > now() - ONE_VIEWING)
    with store.reading() as session:
        is_logged = session.scalar(logged.limit(1))
    if not is_logged:
        log_access(store, actor, summary)
