"""Reading models for export: one file for each origin, imported only when it is named."""

from collections.abc import Callable
from importlib import import_module
from pathlib import Path

from panthoot_core.errors import PanthootError
from panthoot_core.vision.boxes import Size
from panthoot_export.source import Source

ORIGINS = {
    "detector": ("ultralytics",),
    "face_detector": ("chimpufe", "ultralytics"),
    "face_embedder": ("chimpufe", "open_clip", "timm"),
    "species_embedder": ("open_clip",),
    "species_classifier": ("speciesnet",),
}
"""Each module has a function for each role that it serves, from a file or name, and a size, to a `Source`."""


def read_source(role: str, named: str, size: Size | None = None) -> Source:
    """`named` is `ORIGIN:FILE`, `ORIGIN:NAME`, or one of this project's checkpoints. The origin is never guessed."""
    origin, _, rest = named.partition(":")
    if origin not in ORIGINS[role]:
        if Path(named).suffix != ".safetensors" or role.startswith("species"):
            forms = " or ".join(f"{each}:{named}" for each in ORIGINS[role])
            raise PanthootError(f"Say where the {role.replace('_', ' ')} comes from, as in {forms}.")
        origin, rest = "own", named
    read: Callable[[str, Size | None], Source] = getattr(import_module(f"{__name__}.{origin}"), role)
    return read(rest, size)


def existing(named: str) -> Path:
    """Given a name that is no file, some libraries would look for it on the internet."""
    if not (path := Path(named).expanduser().absolute()).exists():
        raise PanthootError(f"There is no file {named}.")
    return path
