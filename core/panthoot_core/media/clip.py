"""Clips, through PyAV."""

import math
import struct
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter
from av.video.stream import VideoStream
from PIL import Image

from panthoot_core.media import capture_time
from panthoot_core.media.frames import Frame, OpenMedia, UnreadableError, require_content, require_sane_size
from panthoot_core.media.nvdec import nvdec
from panthoot_core.vision.boxes import Size
from panthoot_core.vision.pictures import Picture, Pixels

CONTAINERS = "mov,avi,asf,matroska,mpegts,mpeg,h264,mjpeg"
"""FFmpeg goes by content, and would otherwise follow a playlist named `.mp4` to other files."""

_TIMED_CONTAINERS = ("mov", "matroska")
"""These stamp every frame, so times stay right when frames that no other depends on are skipped."""

_QUICKTIME = (".mp4", ".m4v", ".mov", ".3gp")
_ALL_TAGS = {"export_all": "1", "export_xmp": "1"}
"""Of those files, FFmpeg otherwise gives only the tags that it knows."""

_JPEG_START = b"\xff\xd8\xff"

_FALLBACK_RATE = 25

_MISSING_SECONDS = 1.0
"""A clip that ends this much before its header says was cut short."""


@contextmanager
def open_clip(path: Path, interval: float, *, on_gpu: bool = False) -> Iterator[OpenMedia]:
    require_content(path)
    try:
        options = {"format_whitelist": CONTAINERS} | (_ALL_TAGS if path.suffix.lower() in _QUICKTIME else {})
        container = av.open(path, container_options=options, hwaccel=nvdec() if on_gpu else None)
    except av.FFmpegError as error:
        raise UnreadableError(f"not a playable clip; its header or index is missing ({error.strerror})") from error
    with container:
        if not container.streams.video or container.streams.video[0].codec_context is None:
            raise UnreadableError("the file holds no video in a known codec")
        stream = container.streams.video[0]
        require_sane_size(stream.cctx.width, stream.cctx.height)
        media = OpenMedia(capture_time.of_clip(stream.metadata | container.metadata, path), frame_rate=_rate(stream))
        media.frames = _sample(_decode(container, stream, _packets(container, stream, interval), media), interval)
        yield media


def _rate(stream: VideoStream) -> float:
    rate = float(stream.guessed_rate or 0)
    return rate if 0.01 <= rate <= 1000 else _FALLBACK_RATE


def _sample(frames: Iterator[tuple[float, av.VideoFrame]], interval: float) -> Iterator[Frame]:
    """The first frame of each interval, and the clip's last if the previous look was a while before it."""
    due, looked, converters = 0.0, 0.0, _Converters(VideoReformatter(), defaultdict(VideoReformatter))
    for t, frame in frames:
        if t + 1e-6 >= due:
            due, looked = _next_due(t, interval), t
            yield _ClipFrame(t, frame, converters)
    if t - looked > interval / 2:
        yield _ClipFrame(t, frame, converters)


def _next_due(t: float, interval: float) -> float:
    return (math.floor(t / interval + 1e-6) + 1) * interval


def _packets(container: InputContainer, stream: VideoStream, interval: float) -> Iterator[av.Packet[VideoStream]]:
    """Those that have to be decoded for a frame in each interval."""
    packets = container.demux(stream)
    if container.format.name == "avi" and _rate(stream) != float(stream.guessed_rate or 0):
        packets = map(_at_fallback_rate, packets)  # an AVI only counts its frames, so a false rate spoils every time
    if stream.cctx.name == "mjpeg":
        return _without_spare_jpegs(packets, interval)
    stream.cctx.thread_type = "AUTO"
    if float(stream.guessed_rate or 0) * interval >= 2 and container.format.name.startswith(_TIMED_CONTAINERS):
        stream.cctx.skip_frame = "NONREF"
    return packets


def _at_fallback_rate(packet: av.Packet[VideoStream]) -> av.Packet[VideoStream]:
    packet.time_base = Fraction(1, _FALLBACK_RATE)
    return packet


def _without_spare_jpegs(
    packets: Iterator[av.Packet[VideoStream]], interval: float
) -> Iterator[av.Packet[VideoStream]]:
    """Each stands alone. One that does not start like a JPEG is passed on, for the decoder to judge."""
    start, due, spared = None, 0.0, None
    for packet in packets:
        if packet.pts is None or packet.time_base is None:
            yield from [spared] if spared else []  # the last frame, before the empty packet that ends a stream
        else:
            start = packet.pts if start is None else start
            t = float((packet.pts - start) * packet.time_base)
            if memoryview(packet)[:3] == _JPEG_START and not packet.is_corrupt:
                if due - interval - 1e-6 <= t < due - 1e-6:
                    spared = packet
                    continue
                due = _next_due(t, interval)
        spared = None
        yield packet


def _decode(
    container: InputContainer, stream: VideoStream, packets: Iterator[av.Packet[VideoStream]], media: OpenMedia
) -> Iterator[tuple[float, av.VideoFrame]]:
    """Every frame that decodes, at least one, with its time. Notes the duration and any damage in `media`."""
    step = 1 / _rate(stream)
    start, t, frames, faults = None, -step, 0, 0
    try:
        for packet in packets:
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


class _Converters(NamedTuple):
    """Setting one up costs more than using it, so each serves one kind of output for a whole clip."""

    grey: VideoReformatter
    colour: defaultdict[int, VideoReformatter]


class _ClipFrame(Frame):
    def __init__(self, t: float, frame: av.VideoFrame, converters: _Converters) -> None:
        self._frame, self._converters, self._turns = frame, converters, _quarter_turns(frame)
        # No bound method, which would make a cycle and keep the pixels until the collector next runs.
        render = partial(_in_colour, frame, converters, self._turns)
        super().__init__(t, self._turned((frame.width, frame.height)), render)

    def grey(self, size: Size) -> Pixels:
        small = self._converters.grey.reformat(
            self._frame, *self._turned(size), "gray", interpolation="AREA", threads=1
        )
        return np.rot90(np.asarray(small.to_ndarray(), np.uint8), self._turns)

    def _turned(self, size: Size) -> Size:
        return (size[1], size[0]) if self._turns % 2 else size


def _quarter_turns(frame: av.VideoFrame) -> int:
    try:
        return round(frame.rotation / 90) % 4
    except ValueError:  # a damaged display matrix has no angle
        return 0


def _in_colour(frame: av.VideoFrame, converters: _Converters, turns: int, reduction: int) -> Picture:
    size = max(frame.width // reduction, 1), max(frame.height // reduction, 1)
    colour = converters.colour[reduction].reformat(frame, *size, "rgb24", threads=1)
    picture = Image.fromarray(colour.to_ndarray())
    return picture.rotate(90 * turns, expand=True) if turns else picture
