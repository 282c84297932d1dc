"""Clips and photos in the sizes and formats that cameras write, made from smaller ones."""

from collections.abc import Iterable
from fractions import Fraction
from itertools import chain, islice, repeat
from pathlib import Path

import av
import numpy as np
from PIL import Image

FORMATS = {
    # Cameras write no B-frames, so no frame can be skipped, and they use about this bit rate.
    "1080p": (".mp4", "h264", "yuv420p", (1920, 1080), {"preset": "veryfast", "bf": "0", "crf": "21"}),
    "mjpeg": (".avi", "mjpeg", "yuvj422p", None, {"qmin": "3", "qmax": "3"}),
}


def re_encoded(clip: Path, variant: str, folder: Path) -> Path:
    """It is made once, and kept in the folder."""
    if variant not in FORMATS:
        return clip
    suffix, *encoding = FORMATS[variant]
    if not (target := folder / variant / f"{clip.stem}{suffix}").exists():
        with av.open(clip) as source:
            _write(target, source.decode(video=0), source.streams.video[0].guessed_rate, *encoding)
    return target


def looped(clip: Path, seconds: int, folder: Path) -> Path:
    def frames() -> Iterable[av.VideoFrame]:
        with av.open(clip) as source:
            yield from source.decode(video=0)

    if not (target := folder / f"{clip.stem}-{seconds}.mp4").exists():
        with av.open(clip) as source:
            rate = source.streams.video[0].guessed_rate
        endless = chain.from_iterable(make() for make in repeat(frames))
        _write(target, islice(endless, int(seconds * rate)), rate, "h264", "yuv420p", None, {"preset": "ultrafast"})
    return target


def after(clip: Path, seconds: float, folder: Path) -> Path:
    if not (target := folder / f"{clip.stem}-end.mp4").exists():
        with av.open(clip) as source:
            frames = (frame for frame in source.decode(video=0) if frame.time >= seconds)
            _write(target, frames, source.streams.video[0].guessed_rate, "h264", "yuv420p", None, {"crf": "12"})
    return target


def enlarged(photo: Path, target: Path) -> None:
    """To 12 megapixels, with a sensor's noise, which makes it the 3 to 4 MB of a real one."""
    pixels = np.asarray(Image.open(photo).convert("RGB").resize((4000, 3000)), np.int16)
    noise = np.random.default_rng(0).integers(-7, 8, (3000, 4000, 1), np.int16)
    Image.fromarray((pixels + noise).clip(0, 255).astype(np.uint8)).save(target, quality=90, subsampling="4:2:2")


def _write(
    target: Path,
    frames: Iterable[av.VideoFrame],
    rate: Fraction,
    codec: str,
    pixels: str,
    size: tuple[int, int] | None,
    options: dict[str, str],
) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    with av.open(unfinished := target.with_stem(".unfinished"), "w") as container:
        stream = container.add_stream(codec, rate=rate, options=options)
        for number, frame in enumerate(frames):
            if number == 0:
                stream.cctx.pix_fmt, (stream.cctx.width, stream.cctx.height) = (
                    pixels,
                    size or (frame.width, frame.height),
                )
            frame.pts, frame.time_base, frame.pict_type = number, 1 / rate, 0
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    unfinished.replace(target)
