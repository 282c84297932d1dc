"""From a media file to its findings: glimpse, look, detect, track, keep the best crops, embed."""

from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from panthoot_agent.analysis.sampling import GLIMPSE_SIZE, FrameSampler, SamplingRate
from panthoot_agent.analysis.scene import Scene, TrackWithCrops
from panthoot_core.inference.models import Models
from panthoot_core.media import Frame, UnreadableError, open_media
from panthoot_core.media.files import CLIP_SUFFIXES
from panthoot_core.media.nvdec import nvdec_works
from panthoot_core.protocol.findings import MAX_TRACKS, Findings
from panthoot_core.runtime.threads import ahead

__all__ = ["Analysis", "SamplingRate", "analyse"]

_BUSIEST_FRAME = 200
"""Analysis stops this far short of the limit of tracks, which one more frame could otherwise pass."""

_FRAMES_AHEAD = 6


@dataclass(frozen=True)
class Analysis:
    findings: Findings
    followed: Sequence[TrackWithCrops] = ()
    """The same tracks as in the findings, with their pictures."""
    looks: Sequence[float] = ()
    """The times of the frames that the detector was shown."""
    preview: bytes | None = None
    """A small picture of a file in which nothing was found."""


def analyse(
    path: Path,
    models: Models,
    pace: SamplingRate = SamplingRate(),  # noqa: B008  (it is immutable)
    on_frame: Callable[[], None] = lambda: None,
    new_scene: Callable[[Models], Scene] = Scene,
) -> Analysis:
    """A file that cannot be read is a finding too, with its cause."""
    if models.backend.gpu and path.suffix.lower() in CLIP_SUFFIXES and nvdec_works():
        analysis = _analyse(path, models, new_scene(models), pace, on_frame, on_gpu=True)
        if analysis.findings.status == "ok":  # only the CPU's word counts against a file
            return analysis
    return _analyse(path, models, new_scene(models), pace, on_frame, on_gpu=False)


def _analyse(
    path: Path, models: Models, scene: Scene, pace: SamplingRate, on_frame: Callable[[], None], *, on_gpu: bool
) -> Analysis:
    stopped_at = None
    watch = _watch if path.suffix.lower() in CLIP_SUFFIXES and not pace.steady else _stare
    try:
        with (
            open_media(path, pace.frame_seconds, on_gpu=on_gpu) as media,
            closing(watch(media.frames, scene, pace)) as frames,
        ):
            for frame in frames:
                on_frame()
                if scene.track_count > MAX_TRACKS - _BUSIEST_FRAME or frame.t >= pace.longest_seconds:
                    stopped_at = min(frame.t, pace.longest_seconds)
                    break
    except UnreadableError as error:
        return Analysis(Findings(status="unreadable", error=str(error), bundle=models.name))
    if stopped_at is not None:
        media.duration = stopped_at
        cause = "it holds too many tracks" if stopped_at < pace.longest_seconds else "longest_clip_minutes says"
        media.damage = f"analysed up to {stopped_at:.0f} s only, as {cause}; split the clip"

    followed = scene.finish()[:MAX_TRACKS]
    tracks = tuple(each.track for each in followed)
    findings = Findings(
        status="partial" if media.damage else "ok",
        error=media.damage,
        width=frame.size[0],
        height=frame.size[1],
        duration=media.duration,
        frame_rate=media.frame_rate,
        captured_at=media.captured.at,
        time_source=media.captured.source,
        time_is_guess=media.captured.guessed,
        bundle=models.name,
        face_space=models.face_embedder.entry.fingerprint if any(t.face_tracks for t in tracks) else None,
        species_space=models.species_embedder.entry.fingerprint if tracks else None,
        tracks=tracks,
        near_miss=None if tracks else scene.near_miss.score,
        has_faint_person=not tracks and scene.near_miss.has_faint_person,
    )
    return Analysis(findings, followed, scene.looks, None if tracks else scene.near_miss.preview())


def _stare(frames: Iterable[Frame], scene: Scene, _pace: SamplingRate) -> Generator[Frame, None, None]:
    with ahead(frames, _FRAMES_AHEAD) as decoded:
        for frame in decoded:
            scene.look(frame, thorough=True)
            yield frame


def _watch(frames: Iterable[Frame], scene: Scene, pace: SamplingRate) -> Generator[Frame, None, None]:
    """Gives every frame, after showing the scene those that deserve it."""
    sampler = FrameSampler(pace)
    with ahead(((frame, frame.grey(GLIMPSE_SIZE)) for frame in frames), _FRAMES_AHEAD) as glimpsed:
        for frame, glimpse in glimpsed:
            if sampler.is_due(frame.t, glimpse, scene.places, curious=scene.is_curious):
                found_new, zoomed = scene.look(frame, sampler.spots())
                sampler.looked(scene.places, found_new=found_new, zoomed=zoomed)
            yield frame
    if scene.places and frame.t - scene.looks[-1] > pace.seconds / 2:  # so that a track ends when the clip does
        scene.look(frame)
