import os
import struct
from datetime import datetime

import av
import pytest
from PIL import ExifTags, Image
from support.painted import paint, write_clip

from panthoot_core.media import open_media
from panthoot_core.media.capture_time import of_clip

PICTURE = paint(("ape", (0, 0, 0.4, 0.5)))
TRUE, DAY, COPIED = datetime(2026, 3, 4, 9, 20), datetime(2026, 3, 4), datetime(2001, 9, 9, 1, 46, 40)
LATER = {"creation_time": "2026-08-01T10:00:00.000000Z", "encoder": "HandBrake 1.7.0"}
OWN = {"creation_time": "2026-03-04T09:20:00.000000Z"}


def captured(path):
    with open_media(path, 1) as media:
        return media.captured


def copied(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch()
    os.utime(path, (1e9, 1e9))
    return path


def photo(path, at):
    (exif := Image.Exif()).get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = at
    PICTURE.save(copied(path), exif=exif)
    return path


@pytest.mark.parametrize(
    ("tags", "at", "guessed"),
    [
        (OWN | {"date": "2010-06-29"}, TRUE, False),
        ({"creation_time": "2026-03-04T12:50:00Z", "com.samsung.android.utc_offset": "-0330"}, TRUE, False),
        ({"creation_time": "2026-03-04T06:20:00Z", "date": "2026-03-04T09:20:00+0300"}, TRUE, False),
        (OWN | {"com.android.version": "14"}, TRUE, True),
        (LATER | {"com.apple.quicktime.creationdate": "2026-03-04T09:20:00+0300"}, TRUE, False),
        (LATER | {"DateTimeOriginal": "2026:03:04 09:20:00"}, TRUE, False),
        (LATER | {"DATE_TIME_ORIGINAL": "2026-03-04T09:20+03:00"}, TRUE, False),
        (LATER | {"xmp": "<a exif:DateTimeOriginal='2026-03-04T09:20:00'/>"}, TRUE, False),
        (LATER | {"date": "2026-03-04 09:20:00"}, TRUE, True),
        (OWN | {"major_brand": "mp42", "compatible_brands": "mp41isom"}, TRUE, True),
        (OWN | {"WMFSDKVersion": "12.0.19041.1"}, TRUE, True),
        (OWN | {"encoder": "https://clipchamp.com"}, TRUE, True),
        ({"date": "20260304", "creation_time": "1970-01-01T00:00:00Z"}, DAY, True),
        ({"creation_time": "1601-01-01T00:00:00Z"}, COPIED, True),
        ({"creation_time": "1904-01-01T00:00:00Z"}, COPIED, True),
        ({"creation_time": "1970-01-01T01:00:00Z"}, COPIED, True),
        ({"creation_time": "1970-01-03T04:05:06Z"}, datetime(1970, 1, 3, 4, 5, 6), False),  # a clock that was reset
    ],
)
def test_a_clip_gets_the_best_time_in_its_tags(tmp_path, tags, at, guessed):
    found = of_clip(tags, copied(tmp_path / "a.mp4"))
    assert (found.at, found.guessed) == (at, guessed)


def test_tags_that_ffmpeg_hides_by_default_are_read(tmp_path):
    path = write_clip(tmp_path / "a.mp4", [PICTURE], creation_time=LATER["creation_time"])
    xmp = bytes.fromhex("be7acfcb97a942e89c71999491e3afac") + b"<exif:DateTimeOriginal>2026-03-04T09:20:00</exif>"
    path.write_bytes(path.read_bytes() + struct.pack(">I4s", len(xmp) + 8, b"uuid") + xmp)
    assert "xmp" not in av.open(path).metadata
    assert captured(path) == (TRUE, "container", False)


def test_real_clips_with_unusual_times(data):
    phone, day, unset = (
        captured(data / "formats" / "video" / name)
        for name in ("phone-utc-offset.mp4", "date-only.avi", "unset-time.asf")
    )
    assert (phone, day, unset[1:]) == ((TRUE, "container", False), (DAY, "container", True), ("mtime", True))


def test_a_photo_with_only_a_date_gets_that_day_as_a_guess(tmp_path):
    assert captured(photo(tmp_path / "a.jpg", "2026:03:04   :  :  ")) == (DAY, "exif", True)


@pytest.mark.parametrize(
    ("before", "clip", "after"),
    [
        ("IMG_0007.JPG", "IMG_0008.AVI", "IMG_0009.JPG"),
        ("PICT0007.JPG", "MOVI0008.AVI", "PICT0009.JPG"),
        ("IMG_0007.JPG", "IMG_0007.AVI", "IMG_0008.JPG"),
        ("photo 9.jpg", "clip 10.avi", "photo 11.jpg"),
        ("DCIM/100MEDIA/IMG_0999.JPG", "DCIM/101MEDIA/IMG_0001.AVI", "DCIM/101MEDIA/IMG_0002.JPG"),
    ],
)
def test_a_clip_with_no_time_gets_that_of_the_photo_before_it(tmp_path, before, clip, after):
    photo((tmp_path / before).with_name("IMG_0001.JPG"), "2026:03:01 01:00:00")
    photo(tmp_path / before, "2026:03:04 09:20:00")
    photo(tmp_path / after, "2026:03:09 01:00:00")
    path = write_clip(tmp_path / clip, [PICTURE], codec="mjpeg", pixel_format="yuvj422p")
    assert captured(path) == (TRUE, "exif", True)


def test_a_photo_that_is_not_just_before_a_clip_or_is_of_another_day_lends_no_time(tmp_path):
    photo(tmp_path / "IMG_0001.JPG", "2026:03:01 01:00:00")
    second, third, unnumbered = (copied(tmp_path / name) for name in ("IMG_0002.AVI", "IMG_0003.AVI", "deer.avi"))
    assert [of_clip({}, each).at for each in (third, unnumbered)] == [COPIED, COPIED]
    assert of_clip({"date": "2026-03-04"}, second).at == DAY
