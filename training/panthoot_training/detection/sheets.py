"""Contact sheets, for checking boxes by eye."""

from collections.abc import Sequence
from pathlib import Path

from PIL import Image, ImageDraw

from panthoot_core.media import read_picture
from panthoot_core.runtime.progress import progress
from panthoot_core.vision.pictures import Picture, outline
from panthoot_training.detection.photos import LabelledPhoto

TILE = (266, 178)
COLUMNS, ROWS = 5, 5


def write_sheets(photos: Sequence[LabelledPhoto], folder: Path) -> list[Path]:
    folder.mkdir(parents=True, exist_ok=True)
    for earlier in folder.glob("sheet-[0-9][0-9][0-9].jpg"):
        earlier.unlink()
    paths = []
    for number, start in enumerate(progress(range(0, len(photos), COLUMNS * ROWS), "Drawing sheets"), 1):
        sheet = Image.new("RGB", (TILE[0] * COLUMNS, TILE[1] * ROWS))
        for place, photo in enumerate(photos[start : start + COLUMNS * ROWS]):
            sheet.paste(_tile(photo), (place % COLUMNS * TILE[0], place // COLUMNS * TILE[1]))
        paths.append(folder / f"sheet-{number:03}.jpg")
        sheet.save(paths[-1], quality=90)
    return paths


def _tile(photo: LabelledPhoto) -> Picture:
    tile = read_picture(photo.path).resize((TILE[0] - 2, TILE[1] - 2))
    for kind, box, score in photo.labels:
        outline(tile, box, kind, f"{kind} {score:.2f}" if score < 1 else kind)
    caption = f"{photo.path.parent.name}/{photo.path.name}"
    ImageDraw.Draw(tile).text((2, TILE[1] - 16), caption, "white", font_size=11, stroke_width=1, stroke_fill="black")
    return tile
