"""What a restore does not turn back, because it has had its effect outside the database.

Nobody who was shut out comes back, no withdrawn bundle goes out again, no alert is sent twice, and the log goes on
saying who changed an account or saw what is hidden.
"""

from datetime import datetime

from sqlalchemy import FromClause, Select, func, select, update
from sqlalchemy.orm import Session

from panthoot_cloud.accounts.users import ACCOUNT
from panthoot_cloud.store import state_of
from panthoot_cloud.store.tables import (
    Action,
    Alert,
    Credential,
    Delivery,
    Occurrence,
    Rollout,
    Sighting,
    State,
    Token,
    User,
)

_ENTRIES = select(Action.kind, Action.summary, Action.actor, Action.at).where(Action.kind.in_([ACCOUNT, "access"]))
_SEEN = select(Occurrence.id, Sighting.media_id).join(Sighting, Sighting.id == Occurrence.sighting_id)


class CarryOver:
    """Make it before the backup's rows replace the present ones, leave its `tables` alone, and then `carry_over`."""

    def __init__(self, backup: Session, present: Session) -> None:
        self._backup, self._present = backup, present
        self.tables: list[FromClause] = [State.__table__, Rollout.__table__]
        is_same_hq = bool(_epochs(backup) & _epochs(present))

        is_in_use = is_same_hq or present.scalar(select(User.name).where(User.password_hash.is_not(None)))
        if is_in_use and self._is_as_recent(select(func.max(Action.at)).filter_by(kind=ACCOUNT)):
            self.tables += [User.__table__, Token.__table__]
        if present.scalar(select(Credential.name)):
            self.tables.append(Credential.__table__)
        self._join_rollouts()
        self._media: dict[int, str] = {}
        if is_same_hq and self._is_as_recent(select(func.max(Alert.at))):
            self.tables += [Alert.__table__, Delivery.__table__, Occurrence.__table__]
            self._media = dict(present.execute(_SEEN.where(Occurrence.told_at.is_not(None))).all())
        self._entries = present.execute(_ENTRIES.order_by(Action.id)).all()

    def carry_over(self) -> None:
        session = self._present
        restored = set(session.execute(_ENTRIES))
        session.add_all(Action(**entry._asdict(), before={}) for entry in self._entries if entry not in restored)
        lost = self._media.keys() - set(session.scalars(_SEEN))
        session.execute(
            update(Occurrence), [{"id": each, "sighting_id": None, "lost_media": self._media[each]} for each in lost]
        )

    def _join_rollouts(self) -> None:
        """Each side may know of rollouts and withdrawals that the other does not."""
        for theirs in self._backup.scalars(select(Rollout)):
            if (ours := self._present.get(Rollout, theirs.id)) is None:
                self._present.merge(theirs)
            elif ours.bundle == theirs.bundle and ours.at == theirs.at:
                ours.withdrawn_from = sorted({*ours.withdrawn_from, *theirs.withdrawn_from})
                ours.withdrawn |= theirs.withdrawn
        self._present.flush()

    def _is_as_recent(self, latest: Select[datetime]) -> bool:
        """On a new machine, a later backup may be restored over an earlier one."""
        return (self._present.scalar(latest) or datetime.min) >= (self._backup.scalar(latest) or datetime.min)


def _epochs(session: Session) -> set[int]:
    state = state_of(session)
    return {state.epoch, *(epoch for epoch, _ in state.earlier_epochs)}
