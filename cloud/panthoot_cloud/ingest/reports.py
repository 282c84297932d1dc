"""Storing what stations send. Storing anything twice changes nothing."""

import io
from collections.abc import Collection

from PIL import Image
from sqlalchemy import delete, select
from sqlalchemy.orm import Session, selectinload

from panthoot_cloud.individuals.spaces import register_space
from panthoot_cloud.ingest.moved_files import follow_moves, refile
from panthoot_cloud.ingest.revisions import revise
from panthoot_cloud.sightings.empty_files import note_emptiness
from panthoot_cloud.stations.early_messages import attach, let_wait, waiting_for
from panthoot_cloud.store import state_of
from panthoot_cloud.store.tables import EarlyPicture, Embedding, Face, Media, Replaced, Sighting, Space, now
from panthoot_cloud.store.tables.media import IS_UNREADABLE
from panthoot_cloud.survey.cameras.placement import Placer, doubt_overlaps, encounter, follow_clocks
from panthoot_core.protocol.findings import Findings
from panthoot_core.protocol.messages import AboutAnalysis, BadMessageError, Move, PictureMessage, Report
from panthoot_core.species.taxonomy import Taxon, ape_species

MAX_PICTURE_SIDE = 1024

_FINDINGS = Findings.model_fields.keys() - {"tracks", "face_space", "near_miss", "has_faint_person"}


class Ingestion:
    """Stores the reports, pictures and moves of one transaction, with few queries for all of them together."""

    def __init__(self, session: Session, media: Collection[str]) -> None:
        """`media` holds all that the messages are about."""
        self._session = session
        self._placer = Placer(session, media)
        self._spaces = {space.name: space.dimensions for space in session.scalars(select(Space))}
        loading = selectinload(Media.sightings).selectinload(Sighting.faces), selectinload(Media.empty_file)
        known = select(Media).where(Media.id.in_(media)).options(*loading)
        self._media = {each.id: each for each in session.scalars(known)}
        self._early = set(session.scalars(select(EarlyPicture.media_id).where(EarlyPicture.media_id.in_(media))))
        self._replaced = {each.id: each for each in session.scalars(select(Replaced).where(Replaced.id.in_(media)))}
        self._timed: list[Media] = []
        self._moves: list[Move] = []

    def store_report(self, station: str, report: Report) -> None:
        """A later analysis replaces what its station reported before. Another station's copy adds nothing."""
        session, media = self._session, self._media.get(report.media)
        if self._is_replaced(station, report):
            return
        replaced = self._replaced_by(station, report)
        if media and not _is_later(station, report, media):
            for each in replaced:
                if not any(sighting.is_judged for sighting in each.sightings):
                    revise(session, each.sightings, [])
                    self._remove(each)
            return
        self._check_spaces(report.findings)
        earlier = [sighting for each in (media, *replaced) if each for sighting in each.sightings]

        if media is None:
            media = Media(id=report.media, station=station, camera=report.camera, path=report.path)
            media.sightings, media.empty_file = [], None
            self._media[media.id] = media
        elif media.path != report.path:
            refile(media, report)
        media.run, media.revision, media.moves = report.run, report.revision, 0
        for name in _FINDINGS:
            setattr(media, name, getattr(report.findings, name))
        for each in replaced:
            media.received_at = min(each.received_at, media.received_at or each.received_at)
            media.take_decisions(each)
            if _has_better_time(each, media):
                for name in ("captured_at", "time_source", "time_is_guess"):
                    setattr(media, name, getattr(each, name))
            if each.captured_at in (None, media.captured_at):  # or its tags have been given the true time
                self._placer.pass_on_corrections(each.id, media.id)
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
        note_emptiness(media, report.findings, replaced)
        for sighting in sightings:
            sighting.media, sighting.camera_id, sighting.taken_at = media, camera.id, media.taken_at
            session.add(sighting)
        if earlier:
            session.flush()
            session.expire(media, ["sightings"])
        for each in replaced:
            self._remove(each)
        if report.media in self._early:
            for message in waiting_for(session, media):
                self._take_up(media, message)

    def store_picture(self, station: str, picture: PictureMessage) -> None:
        self._store_sequel(station, picture)

    def store_move(self, station: str, move: Move) -> None:
        self._store_sequel(station, move)

    def _store_sequel(self, station: str, message: PictureMessage | Move) -> None:
        """One that follows an earlier analysis, or another station's, is about tracks that HQ does not have."""
        media = self._media.get(message.media)
        if media and (media.station, media.version) == (station, message.version):
            self._take_up(media, message)
        elif not self._is_replaced(station, message) and (media is None or _may_yet_count(station, message, media)):
            let_wait(self._session, station, message)
            self._early.add(message.media)

    def finish(self) -> None:
        self._session.flush()
        timed = [media for media in self._timed if media.id in self._media]
        follow_clocks(self._session, timed)
        doubt_overlaps(self._session, timed)
        follow_moves(self._session, self._moves)

    def _take_up(self, media: Media, message: PictureMessage | Move) -> None:
        if isinstance(message, Move):
            self._moves.append(message)
        else:
            attach(media, message)

    def _is_replaced(self, station: str, message: AboutAnalysis) -> bool:
        by = self._replaced.get(message.media)
        return by is not None and by.station == station and message.version <= (by.run, by.revision)

    def _replaced_by(self, station: str, report: Report) -> list[Media]:
        """What it names, and a bad file that its station, having lost its database, now reports under a new id."""
        session, found = self._session, []
        for each in sorted(report.replaced):
            media = session.get(Media, each)
            if media is None or media.station == station:
                self._replaced[each] = session.merge(Replaced(id=each, station=station, **report.version._asdict()))
                found += [media] if media else []
        if report.findings.status == "unreadable" and report.media not in self._media:
            there = select(Media).where(IS_UNREADABLE, Media.run < report.run, Media.id.not_in(report.replaced))
            found += session.scalars(there.filter_by(path=report.path, station=station))
        return found

    def _remove(self, media: Media) -> None:
        self._session.flush()
        self._session.execute(delete(Media).filter_by(id=media.id))
        self._media.pop(media.id, None)

    def _check_spaces(self, findings: Findings) -> None:
        for length in {len(face.vector) for track in findings.tracks for face in track.face_tracks}:
            if self._spaces.get(space := str(findings.face_space)) != length:
                register_space(self._session, space, length)
                self._spaces[space] = length


def _sighting(report: Report, number: int, encounter: str) -> Sighting:
    findings, track = report.findings, report.findings.tracks[number]
    faces = [
        Face(
            face_track=place,
            reported_as=place,
            is_own=face is track.own_face,
            scene=report.media,
            boxes=face.boxes,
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
        boxes=track.boxes,
        faces=faces,
        **track.model_dump(include={"kind", "score", "label", "lineage", "label_score", "top_five", "species_vector"}),
    )


def _is_later(station: str, report: Report, media: Media) -> bool:
    """A file that can no longer be read keeps what was once found in it."""
    is_worse = report.findings.status == "unreadable" != media.status
    return media.station == station and report.version > media.version and not is_worse


def _has_better_time(replaced: Media, media: Media) -> bool:
    """Editing a file's tags sets its modification time to that of the edit."""
    if media.time_source != "mtime" or not (replaced.captured_at and media.captured_at):
        return False
    return replaced.status == "ok" and replaced.captured_at < media.captured_at


def _may_yet_count(station: str, message: AboutAnalysis, media: Media) -> bool:
    """Its report may still come, or the two stations may turn out to be one."""
    return message.version > media.version if media.station == station else message.version == media.version


def require_small_jpeg(jpeg: bytes) -> None:
    try:
        with Image.open(io.BytesIO(jpeg), formats=["JPEG"]) as picture:
            if max(picture.size) > MAX_PICTURE_SIDE:
                raise BadMessageError(f"a picture's side may be {MAX_PICTURE_SIDE} pixels at most")
            picture.load()
    except (OSError, ValueError, Image.DecompressionBombError) as error:
        raise BadMessageError("the picture is not a whole JPEG") from error
