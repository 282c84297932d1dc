"""From an archive, or from HQ's store, to a corpus."""

from pathlib import Path

from panthoot_cloud.store import Store
from panthoot_core.errors import PanthootError
from panthoot_core.inference.selection import Selection
from panthoot_core.media.files import printable
from panthoot_core.settings import Settings
from panthoot_training.mining.archive import harvest_archive
from panthoot_training.mining.corpus import Filter, Summary, write_corpus
from panthoot_training.mining.harvest import held_at_hq


def mine_archive(
    archive: Path, out: Path, keep: Filter, seconds: float, settings: Settings, ray_address: str | None = None
) -> Summary:
    if out.resolve().is_relative_to(archive.resolve()):
        raise PanthootError(f"{out} lies in the archive, so what is written would be mined. Choose another --out.")
    _require_own(out)
    harvests = harvest_archive(archive, out / "found", seconds, settings, Selection(settings).current(), ray_address)
    return write_corpus(out, printable(archive.resolve().name), harvests, keep)


def mine_hq(out: Path, keep: Filter, settings: Settings) -> Summary:
    _require_own(out)
    with Store.open(settings, create=False) as store:
        return write_corpus(out, "HQ", list(held_at_hq(store)), keep)


def _require_own(out: Path) -> None:
    if out.exists() and any(out.iterdir()) and not any((out / name).exists() for name in ("found", "summary.csv")):
        raise PanthootError(f"{out} holds other files. Choose an empty folder.")
