"""Pictures and moves that wait for their report, which they overtook or which another station's name holds."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from panthoot_cloud.store.tables import EarlyPicture, Media
from panthoot_core.protocol.messages import Move, PictureMessage, message_id


def let_wait(session: Session, station: str, message: PictureMessage | Move) -> None:
    payload = message.model_copy(update={"sender": None}).encode()
    is_move = isinstance(message, Move)
    session.merge(
        EarlyPicture(id=message_id(payload), station=station, media_id=message.media, payload=payload, is_move=is_move)
    )


def waiting_for(session: Session, media: Media) -> list[PictureMessage | Move]:
    """Those that follow its present analysis. They, and those of earlier ones, wait no longer."""
    due = []
    for early in session.scalars(select(EarlyPicture).filter_by(media_id=media.id, station=media.station)).all():
        message = (Move if early.is_move else PictureMessage).decode(early.payload)
        if message.version <= media.version:
            session.delete(early)
            due += [message] * (message.version == media.version)
    return due


def take_up_waiting(session: Session, station: str) -> None:
    """The pictures of a station's files that it sent under another name."""
    pictures = select(EarlyPicture.media_id).filter_by(station=station, is_move=False)
    for media in session.scalars(select(Media).filter_by(station=station).where(Media.id.in_(pictures))).all():
        for message in waiting_for(session, media):
            if isinstance(message, PictureMessage):
                attach(media, message)


def attach(media: Media, picture: PictureMessage) -> None:
    if picture.is_preview and media.empty_file:
        media.empty_file.jpeg, media.empty_file.has_picture = picture.jpeg, True
    for sighting in media.sightings:
        if sighting.track == picture.track:
            if picture.face_track is None:
                sighting.jpeg = picture.jpeg
            for face in sighting.faces:
                if picture.face_track is not None and face.reported_as == picture.face_track:
                    face.jpeg = face.jpeg or picture.jpeg
