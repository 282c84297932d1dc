"""Copies of stations' files that a browser can show: small, and without their metadata, which may hold a position."""

import hashlib
import os
import threading
from pathlib import Path

from panthoot_cloud.accounts.users import Person
from panthoot_cloud.errors import NotFoundError
from panthoot_cloud.privacy.masking import role_for_file, without_info_bars
from panthoot_cloud.store.tables import Media
from panthoot_core.durable import replacing
from panthoot_core.media import Frame, open_media
from panthoot_core.media.writing import write_clip
from panthoot_core.settings import Settings
from panthoot_core.vision.boxes import WHOLE_FRAME
from panthoot_core.vision.pictures import to_jpeg

CLIP_SIDE = 960
PHOTO_SIDE = 1600
FRAME_SECONDS = 1 / 15
COPIES_KEPT = 100

OUT_OF_REACH = "HQ cannot reach this file. The setting media_folders says where a station's files are."

_making = threading.Lock()


def original_of(media: Media, settings: Settings) -> Path | None:
    """Where HQ can reach it, if anywhere. The path is the station's word, so it must stay in the station's folder."""
    folder, relative = settings.media_folders.get(media.station), Path(media.path)
    if folder is None or relative.anchor or ".." in relative.parts or media.status == "unreadable":
        return None
    places = [folder, settings.archive] if settings.archive and media.station == settings.station else [folder]
    return next((place / relative for place in places if os.path.isfile(place / relative)), None)  # noqa: PTH113  (Path's raises on a long name)


def why_not_playable(media: Media, settings: Settings, person: Person) -> str | None:
    if not person.may(role := role_for_file(media)):
        return f"This file may show a person, so only {'an admin' if role == 'admin' else 'a reviewer'} can open it."
    return None if original_of(media, settings) else OUT_OF_REACH


def playable(media: Media, settings: Settings, *, with_bars: bool) -> Path:
    name = f"{media.id}{'' if with_bars else '.covered'}{'.mp4' if media.duration else '.jpg'}"
    copy = settings.data / "playable" / name
    if copy.exists():
        return copy
    if (original := original_of(media, settings)) is None:
        raise NotFoundError(OUT_OF_REACH)
    with _making:
        if not copy.exists():
            with original.open("rb") as file:
                if hashlib.file_digest(file, "sha256").hexdigest() != media.id:
                    raise NotFoundError("Another file has since taken this one's place.")
            copy.parent.mkdir(parents=True, exist_ok=True)
            for old in sorted(copy.parent.iterdir(), key=lambda path: -path.stat().st_mtime)[COPIES_KEPT:]:
                old.unlink()
            with replacing(copy) as unfinished:
                _convert(original, unfinished, is_clip=bool(media.duration), with_bars=with_bars)
    return copy


def _convert(original: Path, target: Path, *, is_clip: bool, with_bars: bool) -> None:
    with open_media(original, FRAME_SECONDS) as media:
        frames = (
            Frame.of(each.t, each.cut(WHOLE_FRAME, CLIP_SIDE if is_clip else PHOTO_SIDE)) for each in media.frames
        )
        if not with_bars:
            frames = (Frame.of(each.t, without_info_bars(each.picture)) for each in frames)
        if is_clip:
            write_clip(frames, target, FRAME_SECONDS)
        else:
            picture = next(frames).picture
            picture.info = {}  # Pillow would write a comment again
            target.write_bytes(to_jpeg(picture, 80))
