"""Harvesting a whole archive. Each file's faces are kept as they come, so a run resumes and can be filtered anew."""

import hashlib
import logging
import os
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from panthoot_agent.inbox.cameras import camera_of
from panthoot_agent.inbox.scanner import Signature
from panthoot_agent.parallel import each_file
from panthoot_core.durable import write_whole
from panthoot_core.inference.models import Models
from panthoot_core.media.files import expand, printable
from panthoot_core.runtime.progress import progress
from panthoot_core.settings import Settings
from panthoot_training.mining.harvest import Harvest, harvest

log = logging.getLogger(__name__)

_NAME_LENGTH = 32


class Harvests:
    """Those of an archive's files, in name order. Each is read from the disk when its turn comes."""

    def __init__(self, stored: Sequence[Path]) -> None:
        self._stored = stored

    def __iter__(self) -> Iterator[Harvest]:
        return (Harvest.decode(path.read_bytes()) for path in self._stored)


def harvest_archive(
    archive: Path, folder: Path, seconds: float, settings: Settings, models: Models, ray_address: str | None = None
) -> Harvests:
    """`folder` is left with this archive's files only, as these models saw them."""
    finders = _finders(models)

    def stored(path: Path) -> Path:
        signature = Signature.of(path)
        key = os.fsencode(relative(path)), signature and signature[:2], finders, seconds
        return folder / hashlib.sha256(repr(key).encode()).hexdigest()[:_NAME_LENGTH]

    def relative(path: Path) -> Path:
        return path.relative_to(archive if archive.is_dir() else archive.parent)

    places = {path: stored(path) for path in expand([archive])}
    due = [path for path, place in places.items() if not place.exists()]
    folder.mkdir(parents=True, exist_ok=True)
    if len(due) < len(places):
        log.info("Resuming: %d of %d files are done", len(places) - len(due), len(places))
    found = each_file(partial(harvest, seconds=seconds), due, settings, models, ray_address) if due else ()
    for path, each in zip(due, progress(found, "Mining", len(due)), strict=True):
        names = {"clip": printable(relative(path).as_posix()), "camera": camera_of(relative(path)) or ""}
        write_whole(places[path], each.model_copy(update=names).encode())
    for stale in set(folder.glob("[0-9a-f]" * _NAME_LENGTH)) - set(places.values()):
        stale.unlink()
    return Harvests(list(places.values()))


def _finders(models: Models) -> str:
    """All that decides which faces are found, and their species. The face embedder only cuts a mixed track in two."""
    deciding = models.detector, models.face_detector, models.species_embedder, models.species_classifier
    return hashlib.sha256(repr([*(each and each.entry for each in deciding), models.site.taxa]).encode()).hexdigest()
