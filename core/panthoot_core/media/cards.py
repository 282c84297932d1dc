"""How cameras name the folders and files on a card."""

import re
from pathlib import Path

from panthoot_core.media.files import PHOTO_SUFFIXES, list_folder

_CARD_FOLDER = re.compile(r"DCIM|PRIVATE|AVCHD|[1-9]\d\d[0-9A-Z_]{5}", re.IGNORECASE)
"""By the DCF standard, three digits and five more characters, as in 100MEDIA."""

_FILE_NUMBER = re.compile(r"(?:\w{4}(\d{4})|\D*(\d+(?:\D\d+)*)\D*)\.\w+")
"""By the same standard, the last four of eight characters. The first four may change, as from IMG_ to MVI_."""


def is_card_folder(name: str) -> bool:
    """The camera made it, so the next card has one of the same name."""
    return bool(_CARD_FOLDER.fullmatch(name)) and not name.isdigit()


def file_number(name: str) -> tuple[int, ...]:
    """It grows as the camera writes. It is empty for a name that does not count, and has parts where that is a date."""
    found = _FILE_NUMBER.fullmatch(name)
    return tuple(map(int, re.findall(r"\d+", found[1] or found[2]))) if found else ()


def photo_before(clip: Path) -> Path | None:
    """The file that the camera wrote just before this one, if that is a photo."""
    if not (number := file_number(clip.name)):
        return None
    earlier = [each for each in _numbered(clip.parent) if each < (number, True)]
    if not earlier and is_card_folder(clip.parent.name):
        beside = map(Path, list_folder(str(clip.parent.parent))[0])
        folders = [each for each in beside if is_card_folder(each.name) and each.name < clip.parent.name]
        earlier = _numbered(folders[-1]) if folders else []
    _, is_clip, path = max(earlier, default=((), True, ""))
    return None if is_clip else Path(path)


def _numbered(folder: Path) -> list[tuple[tuple[int, ...], bool, str]]:
    """Each file's number, whether it is a clip, and its path. A photo comes before a clip of the same number."""
    return [
        (number, path.suffix.lower() not in PHOTO_SUFFIXES, str(path))
        for path in map(Path, list_folder(str(folder))[1])
        if (number := file_number(path.name))
    ]
