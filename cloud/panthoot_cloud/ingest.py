"""Storing what stations send. Storing anything twice changes nothing."""

import io

import numpy as np
from PIL import Image
from sqlalchemy import select
from sqlalchemy.orm import Session

from panthoot_cloud.species.relabelling import carry_corrections
from panthoot_cloud.store import state_of
from panthoot_cloud.store.tables import EarlyPicture, Embedding, Face, Media, Sighting, Space
from panthoot_core import vectors
from panthoot_core.messages import BadMessageError, FaceTrack, Observation, PictureMessage, Report, message_id
from panthoot_core.species.taxonomy import Taxon, ape_species

MAX_PICTURE_SIDE = 1024


def store_report(session: Session, station: str, report: Report) -> None:
    replaced: list[Sighting] = []
    if report.replaces and (unfinished := session.get(Media, report.replaces)) and unfinished.station == station:
        replaced += _remove(session, unfinished)
    if earlier := session.get(Media, report.media):
        if earlier.revision >= report.revision:
            return
        replaced += _remove(session, earlier)

    findings = report.findings
    media = Media(
        id=report.media,
        station=station,
        **report.model_dump(include={"revision", "camera", "path"}),
        **{name: value for name, value in findings if name not in ("tracks", "face_space")},
    )
    # One camera on one day: the same light and backdrop, and often the same party.
    encounter = f"{findings.captured_at.date() if findings.captured_at else ''} {station}/{report.camera or ''}"
    for number, track in enumerate(findings.tracks):
        sighting = Sighting(
            track=number,
            first_label=track.label,
            first_lineage=track.lineage,
            labelled_by=findings.bundle,
            boxes=_rows(track.boxes),
            **track.model_dump(
                include={"kind", "score", "label", "lineage", "label_score", "top_five", "species_vector"}
            ),
        )
        sighting.faces = [
            Face(
                face_track=place,
                scene=report.media,
                boxes=_rows(face.boxes),
                encounter=encounter,
                pixels=max(crop.pixels for crop in face.crops),
                species=ape_species(Taxon(track.label, track.lineage)),
                embeddings=[_pooled(session, face, str(findings.face_space))],
            )
            for place, face in enumerate(track.face_tracks)
        ]
        media.sightings.append(sighting)
    carry_corrections(session, replaced, media.sightings)
    session.add(media)

    for early in session.scalars(select(EarlyPicture).filter_by(media_id=report.media, station=station)).all():
        if (picture := PictureMessage.decode(early.payload)).revision <= report.revision:
            _attach(media, station, picture)
            session.delete(early)


def store_picture(session: Session, station: str, picture: PictureMessage) -> None:
    _require_small_jpeg(picture.jpeg)
    media = session.get(Media, picture.media)
    if media and media.revision >= picture.revision:
        _attach(media, station, picture)
    else:
        payload = picture.encode()
        session.merge(EarlyPicture(id=message_id(payload), station=station, media_id=picture.media, payload=payload))


def register_space(session: Session, name: str, dimensions: int) -> None:
    space = session.get(Space, name)
    if space is None:
        session.add(Space(name=name, dimensions=dimensions))
        session.flush()
    elif space.dimensions != dimensions:
        raise BadMessageError(f"embeddings of the space {name} have {space.dimensions} values, not {dimensions}")


def _pooled(session: Session, face: FaceTrack, space: str) -> Embedding:
    register_space(session, space, len(face.crops[0].vector))
    crops = np.stack([vectors.unpack(crop.vector) for crop in face.crops])
    return Embedding(space=space, vector=vectors.pack(vectors.pool(crops, [crop.quality for crop in face.crops])))


def _attach(media: Media, station: str, picture: PictureMessage) -> None:
    """A picture of another station's or an older analysis shows tracks that are not stored, and is dropped."""
    if (media.station, media.revision) != (station, picture.revision):
        return
    for sighting in media.sightings:
        if sighting.track == picture.track:
            if picture.face_track is None:
                sighting.jpeg = picture.jpeg
            elif picture.face_track < len(sighting.faces):
                sighting.faces[picture.face_track].jpeg = picture.jpeg


def _remove(session: Session, media: Media) -> list[Sighting]:
    """Gives its sightings. Faces that a person has judged outlive theirs, so that the gallery loses nothing."""
    sightings = list(media.sightings)
    for face in [face for sighting in sightings for face in sighting.faces]:
        if face.verdict is None and not face.rejected:
            session.delete(face)
        else:
            face.scene = f"{media.id}/{media.revision}"
    session.delete(media)
    state_of(session).catalogue_version += 1
    session.flush()
    return sightings


def _rows(boxes: tuple[Observation, ...]) -> list[list[float]]:
    """t, x, y, width, height and score."""
    return [[round(value, 4) for value in (t, *box, score)] for t, box, score in boxes]


def _require_small_jpeg(jpeg: bytes) -> None:
    try:
        with Image.open(io.BytesIO(jpeg), formats=["JPEG"]) as picture:
            if max(picture.size) > MAX_PICTURE_SIDE:
                raise BadMessageError(f"a picture's side may be {MAX_PICTURE_SIDE} pixels at most")
            picture.load()
    except (OSError, ValueError, Image.DecompressionBombError) as error:
        raise BadMessageError("the picture is not a whole JPEG") from error
