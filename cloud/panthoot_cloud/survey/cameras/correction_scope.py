"""Which files a correction means, where its conditions alone would take in another card or another run of the clock."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from sqlalchemy import ColumnElement, delete, func, insert, select
from sqlalchemy.orm import Session

from panthoot_cloud.errors import RefusedError
from panthoot_cloud.store.batches import in_batches
from panthoot_cloud.store.tables import Correction, Media, now
from panthoot_cloud.store.tables.survey import Listed
from panthoot_cloud.survey.cameras.clock_runs import (
    CardFile,
    Files,
    cards_of,
    is_plain_error,
    leap_of,
    runs_meant,
    runs_of,
)
from panthoot_cloud.survey.cameras.clocks import covers, shifted
from panthoot_cloud.survey.cameras.deployments import Calendar
from panthoot_cloud.survey.cameras.lookup import Cameras
from panthoot_core.media.cards import is_card_folder

LOOKED_BACK = 1000
"""A new file's run is looked for among this many that came before it."""

_FILES = select(
    Media.id,
    Media.path,
    func.coalesce(Media.captured_at, Media.received_at),
    Media.received_at,
    Media.time_is_guess | Media.captured_at.is_(None),
    Media.taken_at,
    Media.shift,
)


def needs_list(correction: Correction, like: str | None) -> bool:
    is_open_ended = correction.shown and correction.shift is not None and not (correction.start or correction.end)
    return bool(like or is_open_ended or _is_of_a_card(correction) or is_plain_error(correction.shift or 0))


def follows(correction: Correction) -> bool:
    """Its list grows while the clock runs on, since it would be plain to see where that ends."""
    return is_plain_error(correction.shift or 0) and not (correction.new_camera or _is_of_a_card(correction))


def list_files(session: Session, cameras: Cameras, correction: Correction, like: str | None) -> int:
    """Of a correction that has an id. `like` is a file that it must hold. Says how many others it spares."""
    covered = files = _covered(session, cameras, correction)
    shift, shown = correction.shift, correction.shown
    if like and not any(file.id == like for file in files):
        raise RefusedError("The file under `like` is not among those that this row speaks of.")
    if _is_of_a_card(correction) or (like and shift is None):
        files = _card(session, correction, files, like)
    if shift is not None and (shown or like):
        files = _run(session, cameras, correction, files, like)
    elif shift is not None and is_plain_error(shift):
        possible = [file for file in files if shifted(file.captured_at, shift, now())]
        files = [file for file in possible if file.shift is None] or possible
    _add(session, correction, [file.id for file in files], followed=False)
    return len(covered) - len(files)


def follow(session: Session, cameras: Cameras, correction: Correction, arrived: int) -> set[str]:
    """Bring its list up to date with so many new files, and give those that join or leave it."""
    shift, own = correction.shift or 0, select(Listed.media_id, Listed.followed).filter_by(correction_id=correction.id)
    files = _covered(session, cameras, correction, LOOKED_BACK + arrived)
    listed = {
        media: followed
        for batch in in_batches(file.id for file in files)
        for media, followed in session.execute(own.where(Listed.media_id.in_(batch)))
    }
    runs = _runs(correction, files)
    held = [(run, listed[file.id]) for run in runs for file in run if file.id in listed and file.shift == shift]
    if held:  # reports overtake one another, so what seemed to follow may turn out not to
        found = next((run for run, followed in reversed(held) if not followed), held[0][0])
    elif correction.shown and not session.execute(own.limit(1)).first():  # it was made before its card came
        waiting = [run for run in runs if all(file.shift is None for file in run)]
        found = next(iter(runs_meant(waiting, correction.shown, shift)), [])
    else:
        return set()
    run = {file.id for file in found}
    joining, leaving = run - listed.keys(), {media for media, followed in listed.items() if followed} - run
    _add(session, correction, sorted(joining), followed=True)
    session.execute(delete(Listed).where(Listed.correction_id == correction.id, Listed.media_id.in_(leaving)))
    return joining | leaving


def in_folder(folder: str) -> ColumnElement[bool]:
    return Media.path.istartswith(f"{folder}/", autoescape=True)


def _is_of_a_card(correction: Correction) -> bool:
    return any(map(is_card_folder, (correction.folder or "").split("/")))


def _covered(session: Session, cameras: Cameras, correction: Correction, latest: int | None = None) -> Files:
    query = _FILES.where(Media.station == correction.station)
    if correction.camera:
        query = query.where(Media.camera_id == cameras.get(correction.station, correction.camera).id)
    if correction.folder:
        query = query.where(in_folder(correction.folder))
    files = map(CardFile._make, session.execute(query.order_by(Media.received_at.desc()).limit(latest)))
    return [file for file in files if covers(correction, file.path, file.captured_at)]


def _card(session: Session, correction: Correction, files: Files, like: str | None) -> Files:
    """The one with that file, or else the latest. Files that were corrected together were one card."""
    of_cards = select(Listed.media_id, func.max(Listed.correction_id)).join(Correction).group_by(Listed.media_id)
    earlier = dict(
        session.execute(
            of_cards.where(
                Correction.station == correction.station, Correction.folder.is_not(None), ~Correction.retired
            )
        ).all()
    )
    parts: dict[int | None, Files] = {}
    for file in files:
        parts.setdefault(earlier.get(file.id), []).append(file)
    cards = [card for part in parts.values() for card in cards_of(part)]
    cards = [card for card in cards if any(file.id == like for file in card)] or cards
    cards = [card for card in cards if any(file.captured_at == correction.shown for file in card)] or cards
    return max(cards, key=lambda card: max(file.received_at for file in card), default=[])


def _run(session: Session, cameras: Cameras, correction: Correction, files: Files, like: str | None) -> Files:
    shift, shown = correction.shift or 0, correction.shown
    if is_plain_error(shift) or correction.start or correction.end:
        runs = _runs(correction, files)
    else:  # nothing shows when this clock was set, but that is done on a visit
        files = _of_one_deployment(session, cameras, correction, files)
        runs = [run for card in cards_of(files) for run in runs_of([card], timedelta.max)]
    meant = [run for run in runs if any(file.id == like for file in run)]
    if not meant and shown:
        meant = runs_meant(runs, shown, shift)
    if len(meant) > 1:
        starts = " and at ".join(run[0].path for run in meant[:3])
        raise RefusedError(
            f"The clock has been near {shown} {len(meant)} times, starting at {starts}. "
            "Name a file of the run that you mean under `like`, or correct it from one of its sightings."
        )
    if not meant and not follows(correction):
        raise RefusedError(f"HQ has no such file whose clock is near {shown}. Wait for the card, or give `from`.")
    return meant[0] if meant else []


def _runs(correction: Correction, files: Files) -> list[Files]:
    is_bounded = correction.start and correction.end
    return runs_of(cards_of(files), timedelta.max if is_bounded else leap_of(correction.shift or 0))


def _of_one_deployment(session: Session, cameras: Cameras, correction: Correction, files: Files) -> Files:
    """Without those whose clock puts them in another one, corrected or not."""
    if not (correction.camera and correction.shown):
        return files
    calendar, camera = Calendar(session), cameras.get(correction.station, correction.camera).id

    def true(at: datetime) -> datetime | None:
        return shifted(at, correction.shift or 0, now())

    if (own := calendar.at(camera, true(correction.shown))) is None:
        return files
    return [
        file
        for file in files
        if calendar.at(camera, file.captured_at) in (None, own) or calendar.at(camera, true(file.captured_at)) == own
    ]


def _add(session: Session, correction: Correction, media: Sequence[str], *, followed: bool) -> None:
    if media:
        rows = [{"correction_id": correction.id, "media_id": each, "followed": followed} for each in media]
        session.connection().execute(insert(Listed), rows)
