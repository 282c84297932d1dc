import io
import os
import struct
from datetime import datetime

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageOps
from support.painted import paint

from panthoot_core.media import UnreadableError, read_picture
from panthoot_core.media.files import find_media
from panthoot_core.media.photo import open_photo
from panthoot_core.vision.boxes import Box

PICTURE = paint(("ape", (0, 0, 0.4, 0.5)), ("deer", (0.7, 0.6, 0.2, 0.3)))


def difference(one, other):
    return np.abs(np.asarray(one, float) - np.asarray(other, float)).mean()


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.tiff", "a.webp"])
def test_a_photo_is_turned_upright_mirrored_too(tmp_path, name):
    for orientation in range(1, 9):
        (exif := Image.Exif())[ExifTags.Base.Orientation] = orientation
        PICTURE.save(tmp_path / name, exif=exif)
        with Image.open(io.BytesIO((tmp_path / name).read_bytes())) as stored:
            assert difference(read_picture(tmp_path / name), ImageOps.exif_transpose(stored)) == 0


def test_damaged_tags_do_not_cost_the_picture(tmp_path):
    no_values = struct.pack("<HHII", ExifTags.IFD.Exif, 4, 0, 0)
    PICTURE.save(tmp_path / "a.jpg", exif=b"Exif\0\0II*\0" + struct.pack("<IH", 8, 1) + no_values + bytes(4))
    assert open_photo(tmp_path / "a.jpg").captured.guessed
    assert difference(read_picture(tmp_path / "a.jpg"), PICTURE) < 2


@pytest.mark.parametrize(("orientation", "turn"), [(1, 0), (6, 90)])
def test_a_large_jpeg_is_decoded_small_and_again_for_detail(tmp_path, orientation, turn):
    (exif := Image.Exif())[ExifTags.Base.Orientation] = orientation
    (large := PICTURE.resize((4001, 2251))).rotate(turn, expand=True).save(tmp_path / "a.jpg", exif=exif)
    (frame,) = open_photo(tmp_path / "a.jpg").frames
    (tmp_path / "a.jpg").unlink()
    assert (frame.size, frame.showing().size) == (large.size, (1001, 563))
    assert difference(frame.showing().resize(PICTURE.size), PICTURE) < 2
    assert frame.cut(Box(0.5, 0.5, 0.1, 0.1), 400).width == 400
    assert difference(frame.picture, large) < 2


def test_cmyk_grey_and_16_bit_photos_look_like_plain_ones(tmp_path):
    PICTURE.convert("CMYK").save(tmp_path / "a.jpg")
    Image.fromarray(np.asarray(PICTURE.convert("L"), np.uint16) * 257).save(tmp_path / "b.png")
    assert difference(read_picture(tmp_path / "a.jpg"), PICTURE) < 2
    PICTURE.convert("L").save(tmp_path / "c.jpg")
    for grey in ("b.png", "c.jpg"):
        assert difference(read_picture(tmp_path / grey), PICTURE.convert("L").convert("RGB")) < 1


@pytest.mark.parametrize("size", [PICTURE.size, (3840, 2160)])
def test_a_cut_photo_gives_the_rows_that_exist(tmp_path, size):
    PICTURE.resize(size).save(path := tmp_path / "a.jpg")
    os.truncate(path, path.stat().st_size * 3 // 4)
    assert "cut short" in open_photo(path).damage
    assert (
        difference(read_picture(path).resize(PICTURE.size).crop((0, 0, 640, 100)), PICTURE.crop((0, 0, 640, 100))) < 2
    )


@pytest.mark.parametrize("mode", ["RGB", "L", "CMYK"])
@pytest.mark.parametrize("options", [{}, {"restart_marker_rows": 1}])
@pytest.mark.parametrize("size", [PICTURE.size, (3840, 2160)])
def test_a_photo_that_lacks_rows_before_its_end_marker_is_damaged_but_a_grey_one_is_not(tmp_path, mode, options, size):
    Image.new(mode, size, (128,) * len(mode)).save(path := tmp_path / "a.jpg", **options)
    assert open_photo(path).damage is None
    PICTURE.resize(size).convert(mode).save(path, **options)
    whole = path.read_bytes()
    for length in (len(whole) // 2, len(whole) * 9 // 10):
        path.write_bytes(whole[:length] + b"\xff\xd9")
        assert "cut short" in open_photo(path).damage


@pytest.mark.parametrize(("content", "cause"), [(b"", "empty"), (b"card full", "not a picture"), (None, "cannot open")])
def test_an_unreadable_photo_gets_its_cause(tmp_path, content, cause):
    if content is not None:
        (tmp_path / "a.JPG").write_bytes(content)
    with pytest.raises(UnreadableError, match=cause):
        open_photo(tmp_path / "a.JPG")


HYPERFIRE = struct.pack("<H20x6H", 0xF101, 7, 6, 5, 3, 4, 2025)


@pytest.mark.parametrize(
    ("details", "expected"),
    [
        ({ExifTags.Base.DateTimeOriginal: "2025:03:04 05:06:07"}, (datetime(2025, 3, 4, 5, 6, 7), "exif", False)),
        ({ExifTags.Base.MakerNote: HYPERFIRE}, (datetime(2025, 3, 4, 5, 6, 7), "makernote", False)),
        ({ExifTags.Base.DateTimeOriginal: "0000:00:00 00:00:00"}, (datetime(2001, 9, 9, 1, 46, 40), "mtime", True)),
    ],
)
def test_the_capture_time_comes_from_the_best_source(tmp_path, details, expected):
    exif = Image.Exif()
    exif.get_ifd(ExifTags.IFD.Exif).update(details)
    PICTURE.save(tmp_path / "a.jpg", exif=exif)
    os.utime(tmp_path / "a.jpg", (1e9, 1e9))
    assert open_photo(tmp_path / "a.jpg").captured == expected


@pytest.mark.parametrize("maker", ["bolymedia", "cuddeback", "icatch", "reconyx"])
def test_real_cameras_give_their_own_time(data, maker):
    assert open_photo(data / "formats" / "jpeg" / f"maker-{maker}.jpg").captured.source != "mtime"


def test_system_files_and_temporaries_are_not_media(tmp_path):
    media = ["a/B.JPG", "a/c.Jpeg", "d.ASF", "d.AVI", "d.MOV"]
    others = ["a/._B.JPG", "__MACOSX/e.jpg", "$RECYCLE.BIN/e.jpg", ".Trash/f.jpg", "g.mp4.part", "h.txt"]
    for name in media + others:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "a" / "loop").symlink_to(tmp_path)
    assert sorted(path.relative_to(tmp_path).as_posix() for path in find_media(tmp_path)) == media
