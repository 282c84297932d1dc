import numpy as np
from PIL import Image, ImageColor

from panthoot_core.media import read_picture
from panthoot_core.vision.boxes import Box, Detection
from panthoot_core.vision.pictures import COLOURS
from panthoot_training.detection.photos import LabelledPhoto
from panthoot_training.detection.sheets import COLUMNS, ROWS, TILE, write_sheets


def grey_photo(folder, shade, *labels):
    Image.new("RGB", (80, 60), (shade,) * 3).save(path := folder / f"{shade}.png")
    return LabelledPhoto(path, labels)


def shades(sheet):
    """In the middle of each tile, in reading order, to the nearest five."""
    middles = np.asarray(read_picture(sheet).convert("L"))[TILE[1] // 2 :: TILE[1], TILE[0] // 2 :: TILE[0]]
    return [5 * round(shade / 5) for shade in middles.ravel().tolist()]


def test_each_photo_has_its_own_tile_in_order_and_a_shorter_run_leaves_no_earlier_sheet(tmp_path):
    wanted = [50 + 5 * number for number in range(COLUMNS * ROWS + 2)]
    photos = [grey_photo(tmp_path, shade) for shade in wanted]
    first, second = write_sheets(photos, folder := tmp_path / "sheets")
    assert shades(first) + shades(second) == wanted + [0] * (COLUMNS * ROWS - 2)
    assert write_sheets(photos[:1], folder) == list(folder.iterdir()) == [first]


def test_a_box_is_drawn_where_it_lies_in_the_colour_of_its_kind(tmp_path):
    box = Box(0.25, 0.25, 0.5, 0.5)
    photos = [grey_photo(tmp_path, 0), *(grey_photo(tmp_path, 0, Detection(kind, box, 1.0)) for kind in COLOURS)]
    (sheet,) = write_sheets(photos[:COLUMNS], tmp_path / "sheets")
    left, _, right, _ = map(int, box.corners((TILE[0] - 2, TILE[1] - 2)))
    row = np.asarray(read_picture(sheet), float)[TILE[1] // 2].reshape(COLUMNS, TILE[0], 3)
    assert row[0].max() < 20
    palette = np.array([ImageColor.getrgb(colour) for colour in COLOURS.values()], float)
    palette /= np.linalg.norm(palette, axis=1, keepdims=True)
    for number, tile in enumerate(row[1 : len(photos)]):
        assert sorted(np.argsort(-tile.sum(axis=1))[:2]) == [left, right]
        assert (palette @ tile[left]).argmax() == number
