"""Writing clips."""

from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path

import av

from panthoot_core.media.frames import Frame

_MILLISECOND = Fraction(1, 1000)
_ENCODING = {"bf": "0", "preset": "veryfast", "crf": "26"}


def write_clip(frames: Iterable[Frame], target: Path, interval: float) -> None:
    """An MP4 that browsers play. It holds the pictures and nothing else: no sound, date or position."""
    with av.open(target, "w", "mp4", options={"movflags": "faststart"}) as container:
        stream = container.add_stream("h264", rate=Fraction(1 / interval).limit_denominator(100), options=_ENCODING)
        stream.cctx.time_base = _MILLISECOND
        for number, drawn in enumerate(frames):
            t, picture = drawn.t, drawn.picture
            if number == 0:  # H.264 needs even sides
                stream.cctx.width, stream.cctx.height = (side + side % 2 for side in picture.size)
            frame = av.VideoFrame.from_image(picture)
            frame.pts, frame.time_base = round(t / _MILLISECOND), _MILLISECOND
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
