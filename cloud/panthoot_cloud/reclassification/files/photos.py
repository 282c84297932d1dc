"""Finding the photos that a file names, although it may have been written on another machine."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import takewhile
from operator import eq
from pathlib import Path, PureWindowsPath


def find_photos(written: Iterable[str], beside: Sequence[Path], photos: Path | None) -> dict[str, Path]:
    """Each is sought under `photos` by the end of its path, and otherwise as it is written, beside each folder."""
    names = set(written)
    found = _by_their_ends(names, photos.resolve()) if photos else {}
    for name in names - found.keys():
        paths = (folder / name.replace("\\", "/") for folder in ([photos] if photos else beside))
        if path := next(filter(os.path.isfile, paths), None):
            found[name] = path
    return found


def _by_their_ends(names: Iterable[str], folder: Path) -> dict[str, Path]:
    """Cameras repeat their names, so a photo that several paths end in goes to the one that shares most with it."""
    claims = defaultdict(list)
    for name in names:
        parts = _parts(name)
        if path := next(filter(os.path.isfile, (folder.joinpath(*parts[at:]) for at in range(len(parts)))), None):
            claims[path].append(name)
    found: dict[str, Path] = {}
    for path, rivals in claims.items():
        shared = {name: sum(takewhile(bool, map(eq, path.parts[::-1], _parts(name)[::-1]))) for name in rivals}
        most = max(shared.values())
        closest = [name for name in rivals if shared[name] == most]
        if len(set(map(_parts, closest))) == 1:
            found |= dict.fromkeys(closest, path)
    return found


def _parts(name: str) -> tuple[str, ...]:
    """Below any drive or root. Windows reads either kind of slash."""
    path = PureWindowsPath(name)
    return path.parts[bool(path.anchor) :]
