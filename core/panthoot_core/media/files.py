"""Which files are media."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path, PurePath

from panthoot_core.errors import PanthootError

PHOTO_SUFFIXES = frozenset({".jpg", ".jpeg", ".png", ".tif", ".tiff", ".bmp", ".webp"})
CLIP_SUFFIXES = frozenset(
    {".mp4", ".m4v", ".mov", ".avi", ".asf", ".wmv", ".mkv", ".webm", ".mts", ".m2ts", ".mpg", ".mpeg", ".3gp"}
)
MEDIA_SUFFIXES = PHOTO_SUFFIXES | CLIP_SUFFIXES

_SYSTEM_FOLDERS = frozenset({"__macosx", "$recycle.bin", "system volume information", "@eadir", "lost+found"})


def is_hidden(name: str) -> bool:
    """Dot files cover macOS's `._` twins and the temporaries of rsync, ProFTPD and Syncthing."""
    return name.startswith(".") or name.lower() in _SYSTEM_FOLDERS


def is_media(relative: PurePath, suffixes: frozenset[str] = MEDIA_SUFFIXES) -> bool:
    return relative.suffix.lower() in suffixes and not any(map(is_hidden, relative.parts))


def list_folder(folder: str, suffixes: frozenset[str] = MEDIA_SUFFIXES) -> tuple[list[str], list[str], int]:
    """Its folders and media files in name order, and how many other files it shows. If unreadable, it is empty."""
    folders, files, others = [], [], 0
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            with suppress(OSError):
                if is_hidden(entry.name):
                    continue
                if entry.is_dir():
                    folders.append(entry.path)
                elif entry.name[entry.name.rfind(".") :].lower() in suffixes and entry.is_file():
                    files.append(entry.path)
                else:
                    others += 1
    return sorted(folders), sorted(files), others


def find_media(folder: Path, suffixes: frozenset[str] = MEDIA_SUFFIXES) -> Iterator[Path]:
    """Every media file under a folder, in name order. Linked folders are followed, each once."""
    waiting, visited = [str(folder)], set()
    while waiting:
        if (real := os.path.realpath(parent := waiting.pop())) not in visited:
            visited.add(real)
            folders, files, _ = list_folder(parent, suffixes)
            waiting += reversed(folders)
            yield from map(Path, files)


def expand(paths: Iterable[Path], suffixes: frozenset[str] = MEDIA_SUFFIXES) -> list[Path]:
    """Folders stand for the media in them; any other path is kept, to be read or refused with its cause."""
    files = [file for path in paths for file in (find_media(path, suffixes) if path.is_dir() else [path])]
    if not files:
        raise PanthootError(f"Found no files to read. These are looked for: {' '.join(sorted(suffixes))}")
    return files


def printable(path: PurePath | str) -> str:
    """The path as valid Unicode: bytes that are not UTF-8 become escapes such as `\\xe9`."""
    return os.fsencode(path).decode(errors="backslashreplace")
