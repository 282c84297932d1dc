"""Which camera a file in the inbox is from."""

from pathlib import PurePath

from panthoot_core.media.cards import is_card_folder
from panthoot_core.media.files import printable


def camera_of(relative: PurePath) -> str | None:
    """The first folder under the inbox names the camera, unless the card itself made that folder."""
    if len(relative.parts) < 2:
        return None
    folder = relative.parts[0]
    return None if is_card_folder(folder) else printable(folder)[:255]
