"""Exports that wait for a day in HQ's data folder, so that a download over a bad link can be resumed."""

import hashlib
import secrets
import time
from pathlib import Path

from panthoot_cloud.accounts.users import Person
from panthoot_cloud.decisions.log import log_access
from panthoot_cloud.errors import NotFoundError
from panthoot_cloud.exports import Format
from panthoot_cloud.exports.options import Options
from panthoot_cloud.store import Store

KEPT_SECONDS = 86_400


class Downloads:
    """One person's."""

    def __init__(self, data: Path, person: Person) -> None:
        self._actor = person.name
        # Named by the role too, so that a former admin loses the exports with exact positions.
        self._folder = data / "exports" / hashlib.sha256(f"{person.role} {person.name}".encode()).hexdigest()[:16]

    def make(self, store: Store, to: Format, options: Options) -> tuple[str, list[str]]:
        """Gives the file's name, and the export's notes. A download is one file, with none beside it."""
        self._drop_everyones_old()
        name = f"{secrets.token_hex(8)}-{to.file or f'{to.name}.zip'}"
        notes = to._replace(beside=None).export(store, options, self._actor, self._folder / name)
        if options.exact:
            log_access(store, self._actor, f"exported {to.name} with exact positions")
        return name, notes

    def path_of(self, name: str) -> Path:
        if not (path := self._folder / name).is_file():
            raise NotFoundError("There is no such export, or it is older than a day. Make it again.")
        return path

    def _drop_everyones_old(self) -> None:
        for old in self._folder.parent.glob("*/[!.]*"):
            if old.stat().st_mtime < time.time() - KEPT_SECONDS:
                old.unlink(missing_ok=True)
