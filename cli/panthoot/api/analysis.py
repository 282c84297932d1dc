"""Analysing clips, photos and pictures."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from panthoot.api.inputs import AnyPath, Sources, as_files, as_path
from panthoot.api.loading import models_for, settings_of
from panthoot.api.results import FaceObservation, FaceTrack, Guess, Observation, Report, Track
from panthoot_agent.analysis import SamplingRate, analyse
from panthoot_agent.analysis.annotation import write_annotated
from panthoot_agent.parallel import each_file
from panthoot_core.media.files import MEDIA_SUFFIXES
from panthoot_core.protocol import findings as found
from panthoot_core.runtime.progress import progress
from panthoot_core.vision.boxes import Box
from panthoot_core.vision.vectors import unpack


def process(
    media: Sources, *, annotate: AnyPath | None = None, ray: str | None = None, **settings: object
) -> list[Report]:
    """Analyse clips, photos, folders of them, Pillow pictures or arrays. There is one report for each, in order.

    A file that cannot be read gets a report too, with the cause. `annotate` is a folder to draw the tracks into,
    and `ray` the address of a cluster to spread files over. Other keywords are settings, such as `species_list`.
    """
    return list(process_each(media, annotate=annotate, ray=ray, **settings))


def process_each(
    media: Sources, *, annotate: AnyPath | None = None, ray: str | None = None, **settings: object
) -> Iterator[Report]:
    """As `process`, but each report comes as soon as it is ready, and none is kept."""
    chosen = settings_of(settings)
    with as_files(media, MEDIA_SUFFIXES) as files:
        pace, paths = SamplingRate.of(chosen), [file.path for file in files]
        analyses = each_file(partial(analyse, pace=pace), paths, chosen, models_for(chosen), ray)
        for file, analysis in zip(files, progress(analyses, "Analysing", len(files)), strict=True):
            if annotate and analysis.findings.status != "unreadable":
                write_annotated(file.path, analysis, pace, as_path(annotate))
            yield _report(file.name, analysis.findings)


def _report(path: str | None, findings: found.Findings) -> Report:
    tracks = [_track(track, path, findings.face_space or "") for track in findings.tracks]
    facts = {name: value for name, value in findings if name in Report.__annotations__ and name != "tracks"}
    report = Report(path=path, tracks=tracks, **facts)
    if path is None and report.time_source == "mtime":  # which would be that of its temporary file
        return replace(report, captured_at=None, time_source=None, time_is_guess=False)
    return report


def _track(track: found.Track, path: str | None, space: str) -> Track:
    faces = [FaceObservation(*_rounded(box), n) for n, face in enumerate(track.face_tracks) for box in face.boxes]
    return Track(
        kind=track.kind,
        label=track.label,
        score=round(track.score, 4),
        label_score=round(track.label_score, 4),
        lineage=list(track.lineage),
        top_five=[Guess(taxon.name, round(score, 4)) for taxon, score in track.top_five],
        boxes=[Observation(*_rounded(box)) for box in track.boxes],
        faces=sorted(faces, key=lambda face: face.t),
        face_tracks=[FaceTrack(path, face.pixels, space, unpack(face.vector)) for face in track.face_tracks],
        species_vector=unpack(track.species_vector) if track.species_vector else None,
    )


def _rounded(observation: found.Observation) -> tuple[float, Box, float]:
    """A box is rounded down, so that it stays inside the frame."""
    t, box, score = observation
    return round(t, 3), Box(*(int(value * 1e4) / 1e4 for value in box)), round(score, 4)
