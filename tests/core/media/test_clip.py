import io
import os
import struct
import time
from datetime import UTC, datetime
from fractions import Fraction

import av
import numpy as np
import pytest
from support.painted import paint, write_clip

from panthoot_core.media import UnreadableError, open_media

PICTURE = paint(("ape", (0, 0, 0.4, 0.5)))


def read(path, interval=1.0):
    with open_media(path, interval) as media:
        return media, list(media.frames)


def difference(frame):
    return np.abs(np.asarray(frame.picture, float) - PICTURE).mean()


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
    assert difference(frame) < 3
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


def test_each_frame_of_an_mjpeg_clip_is_converted_by_its_own_pixel_format(tmp_path):
    with av.open(str(tmp_path / "a.avi"), "w") as container:
        stream = container.add_stream("mjpeg", rate=1, width=PICTURE.width, height=PICTURE.height, pix_fmt="yuvj420p")
        for number, subsampling in enumerate(["4:2:0", "4:2:2", "4:4:4", "4:2:0"]):
            PICTURE.save(jpeg := io.BytesIO(), "JPEG", subsampling=subsampling)
            packet = av.Packet(jpeg.getvalue())
            packet.stream, packet.pts, packet.time_base = stream, number, Fraction(1)
            container.mux(packet)
    media, frames = read(tmp_path / "a.avi")
    assert ([difference(frame) < 3 for frame in frames], media.damage) == ([True] * 4, None)
    assert len({int(frame.grey((64, 36)).mean() / 4) for frame in frames}) == 1


@pytest.mark.parametrize("name", ["a.mp4", "a.avi", "a.asf"])
def test_tags_that_are_not_utf8_change_nothing(tmp_path, name):
    path = write_clip(tmp_path / name, [PICTURE] * 8, codec="mpeg4", title="forXXt")
    content = path.read_bytes().replace(b"forXXt", b"for\xea\xfft").replace("XX".encode("utf-16le"), b"\0\xd8\0\xd8")
    path.write_bytes(content)
    media, frames = read(path)
    assert (len(frames), media.damage) == (3, None)


@pytest.mark.parametrize(("offset", "false"), [(32, 0), (32, 9000), (32, 3), (24, 0), (24, 1_000_000)])
def test_a_false_frame_count_or_rate_loses_no_frame(tmp_path, offset, false):
    """The offsets are those of dwLength and dwRate in the AVI's stream header."""
    content = bytearray((path := mjpeg(tmp_path / "a.avi")).read_bytes())
    struct.pack_into("<I", content, content.index(b"strh") + 8 + offset, false)
    path.write_bytes(content)
    media, frames = read(path, interval=0.01)
    assert (len(frames), media.damage) == (20, None)


def test_an_avis_idit_chunk_gives_the_same_time_under_any_zone(tmp_path):
    content = mjpeg(tmp_path / "a.avi").read_bytes()
    start, chunk = content.index(b"JUNK"), b"IDIT" + struct.pack("<I", 26) + b"Mon Mar 03 21:00:00 2025\n\0"
    chunk += b"JUNK" + struct.pack("<I", struct.unpack_from("<I", content, start + 4)[0] - len(chunk))
    (tmp_path / "a.avi").write_bytes(content[:start] + chunk + content[start + len(chunk) :])
    write_clip(tmp_path / "b.mp4", [PICTURE], creation_time="2025-03-03T21:00:00Z")
    os.utime(mjpeg(tmp_path / "c.avi"), (at := datetime(2025, 3, 3, 21, tzinfo=UTC).timestamp(), at))
    try:
        for zone in ("UTC", "EAT-3", "PST8"):
            with pytest.MonkeyPatch.context() as patch:
                patch.setenv("TZ", zone)
                time.tzset()
                found = [read(path)[0].captured[:2] for path in sorted(tmp_path.iterdir())]
            assert found == [(datetime(2025, 3, 3, 21), source) for source in ("container", "container", "mtime")]
    finally:
        time.tzset()
