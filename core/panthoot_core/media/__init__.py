"""Reading clips and photos as upright frames, with the time at which they were taken."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from panthoot_core.media.clip import open_clip
from panthoot_core.media.files import CLIP_SUFFIXES
from panthoot_core.media.frames import Frame, OpenMedia, UnreadableError
from panthoot_core.media.photo import open_photo, read_picture

__all__ = ["Frame", "OpenMedia", "UnreadableError", "open_media", "read_picture"]


@contextmanager
def open_media(path: Path, interval: float, *, on_gpu: bool = False) -> Iterator[OpenMedia]:
    """Open a clip, to be sampled every `interval` seconds, or a photo, which is a clip of one frame.

    Raises `UnreadableError`, here or while iterating, if the file yields no frame at all.
    """
    if path.suffix.lower() in CLIP_SUFFIXES:
        with open_clip(path, interval, on_gpu=on_gpu) as media:
            yield media
    else:
        yield open_photo(path)
