"""Decoding on an NVIDIA GPU."""

import io
from functools import cache

import av
from av.codec.hwaccel import HWAccel


def nvdec(*, or_software: bool = True) -> HWAccel:
    return HWAccel("cuda", allow_software_fallback=or_software)


@cache
def nvdec_works() -> bool:
    """Found out by decoding, as FFmpeg lists its CUDA decoders on any machine."""
    try:
        with av.open(clip := io.BytesIO(), "w", "matroska") as container:
            stream = container.add_stream("h264")
            container.mux([*stream.encode(av.VideoFrame(256, 256)), *stream.encode()])
        clip.seek(0)
        with av.open(clip, "r", hwaccel=nvdec(or_software=False)) as container:
            return bool(list(container.decode(video=0)))
    except (av.FFmpegError, RuntimeError, ValueError):
        return False
