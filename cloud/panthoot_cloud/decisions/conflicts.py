"""One rule for every change: its caller may say what it saw, and then nothing that it did not see is replaced."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from panthoot_cloud.names import counted
from panthoot_cloud.store import AnyRow
from panthoot_cloud.store.tables import Action

Values = Mapping[str, Mapping[str, Mapping[str, Any]]]
"""Of rows, by table and id, as the log holds them."""

TOLD_AT_MOST = 5


class Precondition(NamedTuple):
    seen: int | None = None
    """The log's latest action when the caller last looked."""
    ask: bool = False
    """Whether a change that may be a slip is refused, so that the caller can ask its user."""


_precondition: ContextVar[Precondition | None] = ContextVar("precondition", default=None)


@contextmanager
def with_precondition(precondition: Precondition) -> Iterator[None]:
    """It holds for every change that is made inside, so that no route can forget to pass it on."""
    token = _precondition.set(precondition)
    try:
        yield
    finally:
        _precondition.reset(token)


def present_precondition() -> Precondition:
    return _precondition.get() or Precondition()


def latest_action(session: Session) -> int:
    return session.scalar(select(func.max(Action.id))) or 0


def actions_since(session: Session, seen: int, rows: Values) -> list[AnyRow]:
    """The later actions on these rows, oldest first. A row that is back to what it was does not count."""
    later = select(Action.id, Action.actor, Action.summary, Action.before).where(Action.id > seen).order_by(Action.id)
    touching = defaultdict(list)
    for action in session.connection().execute(later.execution_options(yield_per=100)):
        for table, present in rows.items():
            for row in present.keys() & action.before.get(table, {}).keys():
                touching[table, row].append(action)
    unseen = {
        action.id: action
        for (table, row), actions in touching.items()
        if actions[0].before[table][row] != rows[table][row]
        for action in actions
    }
    return [unseen[number] for number in sorted(unseen)]


def account_of(actions: list[AnyRow]) -> str:
    told = [f"{action.actor} {action.summary.rstrip('.')}" for action in actions[:TOLD_AT_MOST]]
    if untold := len(actions) - len(told):
        told.append(f"the log has {counted(untold, 'more such change')}")
    return f"Since you last looked, {'; '.join(told)}."
