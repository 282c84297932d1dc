"""Storing what stations send. Storing anything twice changes nothing."""

import io
from collections.abc import Collection

from PIL import Image
from sqlalchemy import delete, select
from sqlalchemy.orm import Session, selectinload

from panthoot_cloud.revisions import revise
from panthoot_cloud.store import state_of
from panthoot_cloud.store.tables import EarlyPicture, Embedding, Face, Media, Sighting, Space, now
from panthoot_cloud.survey.placing import Placer, doubt_overlaps, encounter
from panthoot_core.findings import Findings, Observation
from panthoot_core.messages import BadMessageError, PictureMessage, Report, message_id
from panthoot_core.species.taxonomy import Taxon, ape_species

MAX_PICTURE_SIDE = 1024

_FINDINGS = Findings.model_fields.keys() - {"tracks", "face_space"}


class Ingestion:
    """Stores the reports and pictures of one transaction, with few queries for all of them together."""

    def __init__(self, session: Session, media: Collection[str]) -> None:
        """`media` holds all that the messages are about."""
        self._session = session
        self._placer = Placer(session, media)
        self._spaces = {space.name: space.dimensions for space in session.scalars(select(Space))}
        known = (
            select(Media).where(Media.id.in_(media)).options(selectinload(Media.sightings).selectinload(Sighting.faces))
        )
        self._media = {each.id: each for each in session.scalars(known)}
        self._early = set(session.scalars(select(EarlyPicture.media_id).where(EarlyPicture.media_id.in_(media))))
        self._timed: list[Media] = []

    def store_report(self, station: str, report: Report) -> None:
        """A higher revision replaces what its station reported before. Another station's copy adds nothing."""
        session, media = self._session, self._media.get(report.media)
        unfinished = session.get(Media, report.replaces) if report.replaces not in (None, report.media) else None
        unfinished = unfinished if unfinished and unfinished.station == station else None
        if media and (media.revision >= report.revision or media.station != station):
            if unfinished and not any(sighting.is_judged for sighting in unfinished.sightings):
                revise(session, unfinished.sightings, [])
                self._remove(unfinished)
            return
        self._check_spaces(report.findings)
        earlier = [sighting for each in (media, unfinished) if each for sighting in each.sightings]

        if media is None:
            media = Media(id=report.media, station=station, camera=report.camera, path=report.path, sightings=[])
            self._media[media.id] = media
        media.revision = report.revision
        for name in _FINDINGS:
            setattr(media, name, getattr(report.findings, name))
        camera, (_, media.taken_at, media.shift) = self._placer.place(media)
        media.camera_id, camera.heard_at = camera.id, now()
        self._timed += [media] if camera.name else []

        sightings = [
            _sighting(report, number, encounter(camera, media.taken_at))
            for number in range(len(report.findings.tracks))
        ]
        if earlier:
            state_of(session).catalogue_version += 1
            with session.no_autoflush:
                sightings = revise(session, earlier, sightings)
        session.add(media)
        for sighting in sightings:
            sighting.media, sighting.camera_id, sighting.taken_at = media, camera.id, media.taken_at
            session.add(sighting)
        if earlier:
            session.flush()
            session.expire(media, ["sightings"])
        if unfinished:
            self._remove(unfinished)

        if report.media in self._early:
            for early in session.scalars(select(EarlyPicture).filter_by(media_id=report.media, station=station)).all():
                if (picture := PictureMessage.decode(early.payload)).revision <= report.revision:
                    _attach(media, station, picture)
                    session.delete(early)

    def store_picture(self, station: str, picture: PictureMessage) -> None:
        media = self._media.get(picture.media)
        if media and media.revision >= picture.revision:
            _attach(media, station, picture)
        else:
            payload = picture.encode()
            early = EarlyPicture(id=message_id(payload), station=station, media_id=picture.media, payload=payload)
            self._session.merge(early)
            self._early.add(picture.media)

    def finish(self) -> None:
        self._session.flush()
        doubt_overlaps(self._session, [media for media in self._timed if media.id in self._media])

    def _remove(self, media: Media) -> None:
        self._session.flush()
        self._session.execute(delete(Media).filter_by(id=media.id))
        self._media.pop(media.id, None)

    def _check_spaces(self, findings: Findings) -> None:
        for length in {len(face.vector) for track in findings.tracks for face in track.face_tracks}:
            if self._spaces.get(space := str(findings.face_space)) != length:
                register_space(self._session, space, length)
                self._spaces[space] = length


def register_space(session: Session, name: str, dimensions: int) -> None:
    space = session.get(Space, name)
    if space is None:
        session.add(Space(name=name, dimensions=dimensions))
        session.flush()
    elif space.dimensions != dimensions:
        raise BadMessageError(f"embeddings of the space {name} have {space.dimensions} values, not {dimensions}")


def _sighting(report: Report, number: int, encounter: str) -> Sighting:
    findings, track = report.findings, report.findings.tracks[number]
    faces = [
        Face(
            face_track=place,
            reported_as=place,
            scene=report.media,
            boxes=_rows(face.boxes),
            encounter=encounter,
            pixels=face.pixels,
            species=ape_species(Taxon(track.label, track.lineage)),
            embeddings=[Embedding(space=findings.face_space, vector=face.vector)],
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


def require_small_jpeg(jpeg: bytes) -> None:
    try:
        with Image.open(io.BytesIO(jpeg), formats=["JPEG"]) as picture:
            if max(picture.size) > MAX_PICTURE_SIDE:
                raise BadMessageError(f"a picture's side may be {MAX_PICTURE_SIDE} pixels at most")
            picture.load()
    except (OSError, ValueError, Image.DecompressionBombError) as error:
        raise BadMessageError("the picture is not a whole JPEG") from error
