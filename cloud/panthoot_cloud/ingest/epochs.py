"""Which of its receipts HQ's database still stands behind.

Each receipt names an epoch and a change. Whoever starts to give receipts begins a new epoch, so a database that was
put back, by any means, never gives a place in its history twice.
"""

import secrets

from sqlalchemy.orm import Session

from panthoot_cloud.store import Store, state_of
from panthoot_cloud.store.tables import State
from panthoot_core.protocol.messages import Holdings

EPOCHS_KEPT = 1000
"""Stations send again what they keep of an older one."""


def holdings(session: Session) -> Holdings:
    state = state_of(session)
    return Holdings(epoch=state.epoch, earlier=state.earlier_epochs)


def begin_epoch(state: State, after: State) -> None:
    """The very first stays, as it tells one HQ from another."""
    first, *later = [*after.earlier_epochs, [after.epoch, after.receipted]]
    state.earlier_epochs = [first, *later[-EPOCHS_KEPT:]]
    state.epoch, state.receipted = secrets.randbelow(2**31 - 1) + 1, 0


def keep_history(store: Store) -> None:
    """Begin an epoch, unless this process has given receipts before and the database has them all."""
    if (last := store.last_receipt) is not None:
        state = store.state()
        if last[1] <= dict([*state.earlier_epochs, [state.epoch, state.receipted]]).get(last[0], -1):
            return
    with store.writing() as session:
        begin_epoch(state := state_of(session), after=state)
    store.last_receipt = state.epoch, 0
