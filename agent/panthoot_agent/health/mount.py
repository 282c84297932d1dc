"""Noticing that the inbox has gone. A disk that is not mounted leaves no folder, or an empty one in its place."""

import logging
import os
import time
from contextlib import suppress
from pathlib import Path

from panthoot_agent.inbox.scanner import Stamp
from panthoot_agent.inbox.watcher import Inbox
from panthoot_agent.ledger import LEDGER_FILE, Ledger
from panthoot_agent.ledger.database import DamagedLedgerError
from panthoot_core.media.files import is_hidden, printable

log = logging.getLogger(__name__)

CHECK_SECONDS = 1.0


def make_inbox(folder: Path, data: Path) -> Path:
    """One that has held files is not made again, which would put it where its disk belongs."""
    folder = folder.expanduser().resolve()
    if not folder.exists() and (data / LEDGER_FILE).exists():
        with suppress(DamagedLedgerError), Ledger(data / LEDGER_FILE) as ledger:
            if ledger.inbox_inode(folder) is not None:
                return folder
    folder.mkdir(parents=True, exist_ok=True)
    return folder


class MountCheck:
    def __init__(self, inbox: Inbox, ledger: Ledger) -> None:
        self.problem: str | None = None
        self._inbox = inbox
        self._ledger = ledger
        self._known = ledger.inbox_inode(inbox.folder)
        self._watched = self._inode()
        self._next = 0.0

    def check(self) -> None:
        if time.monotonic() < self._next:
            return
        self._next, inode, folder = time.monotonic() + CHECK_SECONDS, self._inode(), self._inbox.folder
        if inode not in (None, self._watched):
            self._inbox.watch()
        self._watched = inode
        cause = self._cause(inode)
        problem = cause and f"Its inbox {printable(folder)} {cause}. Is its disk mounted?"
        if problem != self.problem:
            log.warning("%s", problem or "The inbox is back")
        self.problem = problem

    def _cause(self, inode: int | None) -> str | None:
        try:
            with os.scandir(self._inbox.folder) as entries:
                is_empty = all(is_hidden(entry.name) for entry in entries)
        except OSError as error:
            return "has gone" if inode is None else f"cannot be read: {error.strerror}"
        if inode is None or inode == self._known:
            return None
        if not is_empty:
            self._ledger.note_inbox(self._inbox.folder, inode)
            self._known = inode
        return "is empty, and not the folder that held its files" if is_empty and self._known is not None else None

    def _inode(self) -> int | None:
        return stamp.inode if (stamp := Stamp.of(self._inbox.folder)) else None
