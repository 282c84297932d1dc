"""Following files that were moved in a station's inbox, as by renaming a camera's folder."""

from collections.abc import Sequence

from sqlalchemy import func, select, update
from sqlalchemy.orm import Session

from panthoot_cloud import names
from panthoot_cloud.stations.renaming import rename_camera
from panthoot_cloud.store.tables import Camera, Correction, Deployment, Media
from panthoot_cloud.survey.cameras.placement import place_anew
from panthoot_core.protocol.messages import Move, Report


def refile(media: Media, message: Move | Report) -> None:
    """Tidying does not take a file from its camera, as when `ridge` becomes `done/ridge`."""
    folders = map(names.key, message.path.split("/")[1:-1])
    if message.camera and names.key(media.camera or "") not in folders:
        media.camera = message.camera
    media.path = message.path


def follow_moves(session: Session, moves: Sequence[Move]) -> None:
    """A file keeps the time that a correction gave it, since its clock has not changed with its folder."""
    shifts: dict[str, int | None] = {}
    for move in moves:
        media = session.get(Media, move.media)
        if media and media.version == move.version and media.moves < move.number:
            if _renames_camera(session, media, move):
                shifts |= _rename_folder(session, media.station, str(media.camera), str(move.camera))
            shifts.setdefault(media.id, media.shift)
            refile(media, move)
            media.moves = move.number
    _place(session, list(shifts))
    corrected = (session.get_one(Media, each) for each, shift in shifts.items() if shift is not None)
    lost = [media for media in corrected if media.shift is None]
    session.add_all(
        Correction(station=media.station, media_id=media.id, shift=shifts[media.id], retired=False) for media in lost
    )
    _place(session, [media.id for media in lost])


def _renames_camera(session: Session, media: Media, move: Move) -> bool:
    """Two cameras that each have deployments stay two, and only the files change sides."""
    if not (media.camera and move.camera) or not move.renamed_from == media.camera != move.camera:
        return False
    if media.path.removeprefix(media.camera) != move.path.removeprefix(move.camera):
        return False
    deployed = select(Camera.name).join(Deployment).where(Camera.station == media.station, ~Deployment.retired)
    folders = {names.key(name.partition("/")[0]) for name in session.scalars(deployed)}
    return len(folders & {names.key(media.camera), names.key(move.camera)}) < 2


def _rename_folder(session: Session, station: str, old: str, new: str) -> dict[str, int | None]:
    """With its deployments and its archived files. Gives each file's shift until now."""
    session.flush()
    own = Media.station == station, Media.camera == old
    shifts = dict(session.execute(select(Media.id, Media.shift).where(*own)).all())
    if not session.scalar(select(Media.id).filter_by(station=station, camera=new).limit(1)):
        _rename_in_corrections(session, station, old, new)  # or they would take hold of the other camera's files
    for camera in session.scalars(select(Camera).filter_by(station=station)).all():
        if (name := _renamed(camera.name, old, new)) != camera.name:
            rename_camera(session, camera, station, name)
    is_inside = func.substr(Media.path, 1, len(old) + 1) == f"{old}/"
    session.execute(update(Media).where(*own, is_inside).values(path=new + func.substr(Media.path, len(old) + 1)))
    session.execute(update(Media).where(*own).values(camera=new))
    session.expire_all()
    return shifts


def _rename_in_corrections(session: Session, station: str, old: str, new: str) -> None:
    for correction in session.scalars(select(Correction).filter_by(station=station)):
        for column in ("camera", "new_camera", "folder"):
            if name := getattr(correction, column):
                setattr(correction, column, _renamed(name, old, new))


def _renamed(name: str, old: str, new: str) -> str:
    """A camera's name, like a folder's, may be several folders deep."""
    first, slash, rest = name.partition("/")
    return new + slash + rest if names.key(first) == names.key(old) else name


def _place(session: Session, media: list[str]) -> None:
    if media:
        session.flush()
        place_anew(session, media)
        session.expire_all()
