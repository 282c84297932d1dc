"""Storing what stations send. Storing anything twice changes nothing."""

import io

from PIL import Image
from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from panthoot_cloud.revisions import revise
from panthoot_cloud.store import state_of
from panthoot_cloud.store.tables import EarlyPicture, Embedding, Face, Media, Sighting, Space
from panthoot_core.messages import BadMessageError, FaceTrack, Observation, PictureMessage, Report, message_id
from panthoot_core.species.taxonomy import Taxon, ape_species

MAX_PICTURE_SIDE = 1024


def store_report(session: Session, station: str, report: Report) -> None:
    """A higher revision replaces what its station reported before. Another station's copy of the file adds nothing."""
    media = session.get(Media, report.media)
    if media and (media.revision >= report.revision or media.station != station):
        return
    sightings = [_sighting(session, station, report, number) for number in range(len(report.findings.tracks))]
    unfinished = session.get(Media, report.replaces) if report.replaces not in (None, report.media) else None
    replaced = [each for each in (media, unfinished) if each and each.station == station]
    earlier = [sighting for each in replaced for sighting in each.sightings]

    if media is None:
        media = Media(id=report.media, station=station, **report.model_dump(include={"camera", "path"}))
    media.revision = report.revision
    for name, value in report.findings:
        if name not in ("tracks", "face_space"):
            setattr(media, name, value)
    if earlier:
        state_of(session).catalogue_version += 1
        with session.no_autoflush:
            sightings = revise(session, earlier, sightings)
    session.add(media)
    for sighting in sightings:
        sighting.media = media
        session.add(sighting)
    if unfinished in replaced:
        session.flush()
        session.execute(delete(Media).filter_by(id=report.replaces))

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


def _sighting(session: Session, station: str, report: Report, number: int) -> Sighting:
    findings, track = report.findings, report.findings.tracks[number]
    # One camera on one day: the same light and backdrop, and often the same party.
    encounter = f"{findings.captured_at.date() if findings.captured_at else ''} {station}/{report.camera or ''}"
    faces = [
        Face(
            face_track=place,
            reported_as=place,
            scene=report.media,
            boxes=_rows(face.boxes),
            encounter=encounter,
            pixels=face.pixels,
            species=ape_species(Taxon(track.label, track.lineage)),
            embeddings=[_embedding(session, face, str(findings.face_space))],
        )
        for place, face in enumerate(track.face_tracks)
    ]
    return Sighting(
        track=number,
        first_label=track.label,
        first_lineage=track.lineage,
        labelled_by=findings.bundle,
        boxes=_rows(track.boxes),
        faces=faces,
        **track.model_dump(include={"kind", "score", "label", "lineage", "label_score", "top_five", "species_vector"}),
    )


def _embedding(session: Session, face: FaceTrack, space: str) -> Embedding:
    register_space(session, space, len(face.vector))
    return Embedding(space=space, vector=face.vector)


def _attach(media: Media, station: str, picture: PictureMessage) -> None:
    """A picture of another station's or an older analysis shows tracks that are not stored, and is dropped."""
    if (media.station, media.revision) != (station, picture.revision):
        return
    for sighting in media.sightings:
        if sighting.track == picture.track:
            if picture.face_track is None:
                sighting.jpeg = picture.jpeg
            for face in sighting.faces:
                if picture.face_track is not None and face.reported_as == picture.face_track:
                    face.jpeg = face.jpeg or picture.jpeg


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
