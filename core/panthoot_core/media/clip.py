"""Clips, through PyAV."""

import math
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import av
from av.container import InputContainer
from av.video.stream import VideoStream
from PIL import Image

from panthoot_core.media import capture_time
from panthoot_core.media.frames import Frame, Media, UnreadableError, require_content, require_sane_size
from panthoot_core.media.nvdec import nvdec
from panthoot_core.pictures import Picture

_CONTAINERS = "mov,avi,asf,matroska,mpegts,mpeg,h264,mjpeg"
"""FFmpeg goes by content, and would otherwise follow a playlist named `.mp4` to other files."""

_FALLBACK_RATE = 25

_MISSING_SECONDS = 1.0
"""A clip that ends this much before its header says was cut short."""


@contextmanager
def open_clip(path: Path, interval: float, *, on_gpu: bool = False) -> Iterator[Media]:
    require_content(path)
    try:
        options = {"format_whitelist": _CONTAINERS}
        container = av.open(path, container_options=options, hwaccel=nvdec() if on_gpu else None)
    except av.FFmpegError as error:
        raise UnreadableError(f"not a playable clip; its header or index is missing ({error.strerror})") from error
    with container:
        if not container.streams.video or container.streams.video[0].codec_context is None:
            raise UnreadableError("the file holds no video in a known codec")
        stream = container.streams.video[0]
        require_sane_size(stream.cctx.width, stream.cctx.height)
        media = Media(capture_time.of_clip(stream.metadata | container.metadata, path))
        media.frames = _sample(_decode(container, stream, media), interval)
        yield media


def _sample(frames: Iterator[tuple[float, av.VideoFrame]], interval: float) -> Iterator[Frame]:
    """The first frame of each interval, and the clip's last if the previous look was a while before it."""
    due, looked = 0.0, 0.0
    for t, frame in frames:
        if t + 1e-6 >= due:
            due, looked = (math.floor(t / interval + 1e-6) + 1) * interval, t
            yield Frame(t, _upright(frame))
    if t - looked > interval / 2:
        yield Frame(t, _upright(frame))


def _decode(container: InputContainer, stream: VideoStream, media: Media) -> Iterator[tuple[float, av.VideoFrame]]:
    """Every frame that decodes, at least one, with its time. Notes the duration and any damage in `media`."""
    step = 1 / float(stream.guessed_rate or _FALLBACK_RATE)
    start, t, frames, faults = None, -step, 0, 0
    try:
        for packet in container.demux(stream):
            try:
                decoded = packet.decode()
            except av.FFmpegError:
                faults += 1
                continue
            faults += packet.is_corrupt or any(frame.is_corrupt for frame in decoded)
            for frame in decoded:
                if start is None:
                    start = frame.time
                stamped = -math.inf if frame.time is None or start is None else frame.time - start
                t = stamped if stamped > t else t + step
                frames += 1
                yield t, frame
    except av.FFmpegError:  # the container itself breaks off
        faults += 1
    if not frames:
        raise UnreadableError("the clip opens, but none of its frames can be decoded")

    media.duration = t + step
    if faults:
        media.damage = f"{faults} damaged packet(s) skipped; {media.duration:.1f} s were read"
    elif _is_cut_short(container, stream, media.duration):
        media.damage = f"the clip is cut short after {media.duration:.1f} s"


def _is_cut_short(container: InputContainer, stream: VideoStream, seconds_read: float) -> bool:
    if container.format.name == "avi":  # cameras write false frame counts into AVI, but a true byte count
        with Path(container.name).open("rb") as file:
            return bool(struct.unpack("<4xI", file.read(8))[0] > container.size)
    promised = float(stream.duration * stream.time_base) if stream.duration and stream.time_base else 0.0
    return promised - seconds_read > _MISSING_SECONDS


def _upright(frame: av.VideoFrame) -> Picture:
    picture = Image.fromarray(frame.to_ndarray(format="rgb24"))
    return picture.rotate(frame.rotation, expand=True) if frame.rotation else picture
