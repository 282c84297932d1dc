"""Every face of one file, by the station's own analysis; or those that HQ holds."""

import hashlib
from collections.abc import Iterator
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Self

import msgpack
from pydantic import BaseModel
from sqlalchemy import select

from panthoot_agent.analysis import SamplingRate, analyse
from panthoot_agent.analysis.scene import Scene
from panthoot_cloud.sightings.relabelling import NO_APE
from panthoot_cloud.store import Store
from panthoot_cloud.store.tables import Face, Media, Sighting
from panthoot_core.inference.faces import head_region
from panthoot_core.inference.models import Models
from panthoot_core.species.taxonomy import Taxon, ape_species


class FoundFace(BaseModel, frozen=True):
    track: int
    t: float
    confidence: float
    species: str
    pixels: int
    """The side of the crop in the original frame."""
    jpeg: bytes


class Harvest(BaseModel, frozen=True):
    media: str = ""
    """The hash of the file."""
    clip: str = ""
    camera: str = ""
    captured_at: str = ""
    time_is_guess: bool = False
    height: int = 0
    frames: int = 0
    """Those that were looked at."""
    error: str | None = None
    faces: tuple[FoundFace, ...] = ()

    def encode(self) -> bytes:
        return bytes(msgpack.packb(self.model_dump()))

    @classmethod
    def decode(cls, content: bytes) -> Self:
        return cls.model_validate(msgpack.unpackb(content))


def harvest(path: Path, models: Models, seconds: float) -> Harvest:
    analysis = analyse(path, models, SamplingRate(seconds, steady=True), new_scene=partial(Scene, keep_every_face=True))
    findings = analysis.findings
    if findings.status == "unreadable":
        return Harvest(error=findings.error)
    size, finder = (findings.width or 0, findings.height or 0), models.face_detector.entry
    tracks = [(each, face) for each in analysis.followed for face in each.track.face_tracks]
    with path.open("rb") as file:
        return Harvest(
            media=hashlib.file_digest(file, "sha256").hexdigest(),
            captured_at=findings.captured_at.isoformat() if findings.captured_at else "",
            time_is_guess=findings.time_is_guess,
            height=size[1],
            frames=len(analysis.looks),
            faces=tuple(
                FoundFace(
                    track=number,
                    t=t,
                    confidence=score,
                    species=ape_species(Taxon(ape.track.label, ape.track.lineage)),
                    pixels=round(head_region(box, size, finder).longer_side(size)),
                    jpeg=ape.every_face[face][t],
                )
                for number, (ape, face) in enumerate(tracks)
                for t, box, score in face.boxes
            ),
        )


def held_at_hq(store: Store) -> Iterator[Harvest]:
    """The one picture of each face track. Who a face is, is not read."""
    query = select(Media, Face.boxes, Face.species, Face.pixels, Face.jpeg).select_from(Face).join(Sighting).join(Media)
    query = query.where(Face.jpeg.is_not(None), Face.species != NO_APE)
    query = query.order_by(Media.id, Face.id).execution_options(yield_per=1000)
    with store.reading() as session:
        for media, rows in groupby(session.execute(query), lambda row: row.Media):
            faces = [
                FoundFace(
                    track=number,
                    t=row.boxes[0][0],
                    confidence=max(box[-1] for box in row.boxes),
                    species=row.species,
                    pixels=row.pixels,
                    jpeg=row.jpeg,
                )
                for number, row in enumerate(rows)
            ]
            yield Harvest(
                media=media.id,
                clip=media.path,
                camera=f"{media.station}/{media.camera or ''}",
                captured_at=media.captured_at.isoformat() if media.captured_at else "",
                time_is_guess=media.time_is_guess,
                height=media.height or 0,
                frames=len({face.t for face in faces}),
                faces=tuple(faces),
            )
