"""A folder of named photos: `<individual>/*.jpg`, or `<individual>/<encounter>/*.jpg`."""

import logging
import re
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

from panthoot_cloud.individuals.portraits import NoPortraitError, Portrait, read_portrait
from panthoot_cloud.matching.enrolled import Enrolled
from panthoot_core.errors import PanthootError
from panthoot_core.inference.models import Models
from panthoot_core.media.files import PHOTO_SUFFIXES, find_media, printable
from panthoot_core.runtime.progress import progress
from panthoot_core.vision import vectors

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class NamedFaces:
    portraits: list[tuple[str, Portrait]]

    @classmethod
    def read(cls, folder: Path, models: Models, *, are_crops: bool) -> Self:
        """A photo that gives no face is skipped with a warning."""
        portraits = []
        for name, path in progress(named_photos(folder), f"Reading {printable(folder.name)}"):
            try:
                portrait = read_portrait(path, models, is_crop=are_crops)
                if not portrait.encounter and path.parent.parent != folder:
                    portrait = replace(portrait, encounter=printable(path.parent.relative_to(folder)))
                portraits.append((name, portrait))
            except NoPortraitError as error:
                log.warning("%s: skipped: %s", printable(path), error)
        if not portraits:
            raise PanthootError(f"None of the photos in {printable(folder)} gives a face; each cause is above.")
        return cls(portraits)

    def __add__(self, later: "NamedFaces") -> "NamedFaces":
        return NamedFaces(self.portraits + later.portraits)

    @cached_property
    def names(self) -> list[str]:
        return sorted({name for name, _ in self.portraits})

    def enrolled(self, names: list[str] | None = None) -> Enrolled:
        """Individuals are numbered by their place in `names`: by default, this folder's own."""
        numbers = {name: number for number, name in enumerate(names or self.names)}
        return Enrolled.of(
            [vectors.pack(portrait.vector) for _, portrait in self.portraits],
            [numbers[name] for name, _ in self.portraits],
            [portrait.encounter for _, portrait in self.portraits],
        )


def named_photos(folder: Path) -> list[tuple[str, Path]]:
    """Each photo with its individual's name, in the order of the numbers in the file names."""
    if not folder.is_dir():
        raise PanthootError(f"{printable(folder)} is not a folder.")
    named = []
    for path in sorted(find_media(folder, PHOTO_SUFFIXES), key=natural_order):
        if path.parent == folder:
            log.warning("%s: skipped, as it is in no individual's folder", printable(path))
        else:
            named.append((printable(path.relative_to(folder).parts[0]), path))
    if not named:
        raise PanthootError(f"{printable(folder)} holds no named photos. Lay it out as <individual>/*.jpg.")
    return named


def natural_order(path: Path) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(path))
