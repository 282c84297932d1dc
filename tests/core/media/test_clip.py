import os
from datetime import datetime

import numpy as np
import pytest
from painted import paint, write_clip

from panthoot_core.media import UnreadableError, open_media

PICTURE = paint(("ape", (0, 0, 0.4, 0.5)))


def read(path, interval=1.0):
    with open_media(path, interval) as media:
        return media, list(media.frames)


def mjpeg(path):
    return write_clip(path, [PICTURE] * 20, codec="mjpeg", pixel_format="yuvj422p")


def test_a_clip_is_sampled_from_its_first_frame_to_its_last(tmp_path):
    media, frames = read(write_clip(tmp_path / "a.mp4", [PICTURE] * 12))
    assert [frame.t for frame in frames] == [0, 1, 2, 2.75]
    assert (media.duration, media.damage) == (3, None)


@pytest.mark.parametrize("rotation", [90, 180, 270])
def test_a_rotated_clip_is_turned_upright(tmp_path, rotation):
    stored = PICTURE.rotate(-rotation, expand=True)
    _, (frame,) = read(write_clip(tmp_path / "a.mp4", [stored], rotation=rotation))
    assert np.abs(np.asarray(frame.picture, float) - PICTURE).mean() < 3
    assert np.abs(frame.grey((64, 36)) - np.asarray(PICTURE.convert("L").resize((64, 36)), float)).mean() < 3


def test_the_containers_time_is_the_cameras_clock_and_a_converters_is_a_guess(tmp_path):
    media, _ = read(write_clip(tmp_path / "a.mp4", [PICTURE], creation_time="2025-03-03T21:00:00Z"))
    assert media.captured == (datetime(2025, 3, 3, 21), "container", True)


def test_a_cut_avi_gives_what_exists(tmp_path):
    path = mjpeg(tmp_path / "a.avi")
    os.truncate(path, path.stat().st_size // 2)
    media, frames = read(path)
    assert 2 <= len(frames) <= 4
    assert media.damage


def test_a_bad_packet_is_skipped_and_counted(tmp_path):
    content = bytearray((path := mjpeg(tmp_path / "a.avi")).read_bytes())
    start = content.index(b"\xff\xd8", len(content) // 2)
    content[start : start + 900] = bytes(900)
    path.write_bytes(content)
    media, frames = read(path)
    assert frames[-1].t == 4.75
    assert media.damage.startswith("1 damaged packet")


def test_an_mp4_without_its_index_is_unreadable(tmp_path):
    path = write_clip(tmp_path / "a.mp4", [PICTURE] * 8)
    os.truncate(path, path.read_bytes().index(b"moov") - 4)
    with pytest.raises(UnreadableError, match="index is missing"):
        read(path)


def test_a_clip_without_one_good_frame_is_unreadable_and_not_blank(tmp_path):
    content = (path := write_clip(tmp_path / "a.mp4", [PICTURE] * 8)).read_bytes()
    start, end = content.index(b"mdat") + 4, content.index(b"moov") - 4
    path.write_bytes(content[:start] + bytes(end - start) + content[end:])
    with pytest.raises(UnreadableError, match="none of its frames"):
        read(path)


def test_a_playlist_named_like_a_clip_is_not_followed(tmp_path):
    write_clip(tmp_path / "other.mp4", [PICTURE])
    (tmp_path / "a.mp4").write_text("ffconcat version 1.0\nfile other.mp4\n")
    with pytest.raises(UnreadableError):
        read(tmp_path / "a.mp4")


@pytest.mark.parametrize("name", ["tiny.ASF", "tiny.AVI", "tiny.MP4"])
def test_real_containers_read_whole(data, name):
    media, frames = read(data / "formats" / "video" / name)
    assert frames
    assert media.damage is None
