"""A file's tracks, drawn on the frames that the detector looked at."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import count
from pathlib import Path

from panthoot_agent.analysis import Analysis, SamplingRate
from panthoot_core.media import Frame, open_media
from panthoot_core.media.writing import write_clip
from panthoot_core.vision.boxes import WHOLE_FRAME, Box
from panthoot_core.vision.pictures import outline

MAX_SIDE = 1280


def write_annotated(path: Path, analysis: Analysis, pace: SamplingRate, folder: Path) -> Path:
    """A JPEG for a photo and an MP4 for a clip, under a name that nothing in the folder has."""
    folder.mkdir(parents=True, exist_ok=True)
    suffix = ".mp4" if analysis.findings.duration else ".jpg"
    names = (folder / f"{path.stem}.tracks{f'-{number}' if number > 1 else ''}{suffix}" for number in count(1))
    target = next(name for name in names if not name.exists())
    frames = _drawn(path, analysis, pace.frame_seconds)
    if analysis.findings.duration:
        write_clip(frames, target, pace.frame_seconds)
    else:
        next(frames).picture.save(target, quality=90)
    return target


def _drawn(path: Path, analysis: Analysis, interval: float) -> Iterator[Frame]:
    marks: dict[float, list[tuple[Box, str, str]]] = defaultdict(list)
    for number, track in enumerate(analysis.findings.tracks, 1):
        for t, box, score in track.boxes:
            marks[t].append((box, track.kind, f"{number} {track.label} {score:.2f}"))
        for t, box, score in (box for face in track.face_tracks for box in face.boxes):
            marks[t].append((box, "face", f"{number} face {score:.2f}"))
    with open_media(path, interval) as media:
        looks = set(analysis.looks)
        for frame in (frame for frame in media.frames if frame.t in looks):
            drawn = frame.cut(WHOLE_FRAME, MAX_SIDE)
            for mark in marks[frame.t]:
                outline(drawn, *mark)
            yield Frame.of(frame.t, drawn)
