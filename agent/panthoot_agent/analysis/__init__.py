"""From a media file to its findings: sample, detect, track, keep the best crops, embed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from panthoot_agent.analysis.scene import Followed, Scene
from panthoot_core.media import Frame, UnreadableError, open_media
from panthoot_core.media.files import CLIP_SUFFIXES
from panthoot_core.media.nvdec import nvdec_works
from panthoot_core.messages import MAX_TRACKS, Findings
from panthoot_core.models import Models

_BUSIEST_FRAME = 200
"""Analysis stops this far short of the limit of tracks, which one more frame could otherwise pass."""


@dataclass(frozen=True)
class Analysis:
    findings: Findings
    followed: Sequence[Followed] = ()
    """The same tracks as in the findings, with their pictures."""


def analyse(
    path: Path, models: Models, interval: float, on_frame: Callable[[Frame], None] = lambda _: None
) -> Analysis:
    """A file that cannot be read is a finding too, with its cause."""
    if models.backend.gpu and path.suffix.lower() in CLIP_SUFFIXES and nvdec_works():
        analysis = _analyse(path, models, interval, on_frame, on_gpu=True)
        if analysis.findings.status == "ok":  # only the CPU's word counts against a file
            return analysis
    return _analyse(path, models, interval, on_frame, on_gpu=False)


def _analyse(
    path: Path, models: Models, interval: float, on_frame: Callable[[Frame], None], *, on_gpu: bool
) -> Analysis:
    scene = Scene(models)
    try:
        with open_media(path, interval, on_gpu=on_gpu) as media:
            for frame in media.frames:
                on_frame(frame)
                scene.look(frame)
                if scene.track_count > MAX_TRACKS - _BUSIEST_FRAME:
                    media.duration = frame.t
                    media.damage = f"analysed up to {frame.t:.0f} s only, as it holds too many tracks; split the clip"
                    break
    except UnreadableError as error:
        return Analysis(Findings(status="unreadable", error=str(error), bundle=models.name))

    followed = scene.finish()[:MAX_TRACKS]
    tracks = tuple(each.track for each in followed)
    findings = Findings(
        status="partial" if media.damage else "ok",
        error=media.damage,
        width=frame.picture.width,
        height=frame.picture.height,
        duration=media.duration,
        captured_at=media.captured.at,
        time_source=media.captured.source,
        time_is_guess=media.captured.guessed,
        bundle=models.name,
        face_space=models.face_embedder.entry.fingerprint if any(t.face_tracks for t in tracks) else None,
        species_space=models.species_embedder.entry.fingerprint if tracks else None,
        tracks=tracks,
    )
    return Analysis(findings, followed)
