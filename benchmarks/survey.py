"""A made-up survey: 100 cameras for three years, where a fifth of the sightings are of 200 chimpanzees."""

import hashlib
from collections import defaultdict
from datetime import datetime, timedelta
from typing import Any

import numpy as np
from PIL import Image
from sqlalchemy import insert

from panthoot_cloud.individuals.spaces import register_space
from panthoot_cloud.store import Store, state_of
from panthoot_cloud.store.tables import Camera, Deployment, Embedding, Face, Individual, Match, Media, Sighting
from panthoot_core.protocol.findings import FaceTrack, Findings, Observation, Track
from panthoot_core.protocol.messages import Report
from panthoot_core.runtime.progress import progress
from panthoot_core.species.site_list import SiteList
from panthoot_core.species.taxonomy import ANIMAL, APE_TAXA, Guess
from panthoot_core.vision.boxes import Box
from panthoot_core.vision.pictures import to_jpeg
from panthoot_core.vision.vectors import pack

CAMERAS, INDIVIDUALS, DAYS = 100, 200, 1095
START = datetime(2023, 1, 1)
STATION = "ridge"
APE = APE_TAXA["chimpanzee"]


class Survey:
    def __init__(self, face_space: str, face_dimensions: int) -> None:
        self.space, self._random = face_space, np.random.default_rng(0)
        self._taxa = [APE, *(each for each in SiteList.named("african-forest").taxa if each.name not in APE_TAXA)]
        self._looks = self._random.standard_normal((len(self._taxa), 512), np.float32)
        self._faces = self._random.standard_normal((INDIVIDUALS, face_dimensions), np.float32)
        self._jpeg = to_jpeg(Image.fromarray(self._random.integers(256, size=(56, 56, 3), dtype=np.uint8)), 75)

    def report(self, number: int, of: int, apes: float = 0.2) -> Report:
        """Times run through the three years as `number` goes up to `of`."""
        random = self._random
        kind = 0 if random.random() < apes else 1 + int(random.zipf(1.5) - 1) % (len(self._taxa) - 1)
        x, y, sure = random.random(3).tolist()
        path = tuple(Observation(t, Box(0.5 * x + t / 50, 0.5 * y, 0.2, 0.3), 0.9) for t in range(8))
        faces = () if kind else (FaceTrack(boxes=path[:4], quality=0.8, pixels=120, vector=self._face(number)),)
        taxon = ANIMAL if kind and sure < 0.3 else self._taxa[kind]
        track = Track(
            kind="animal",
            score=0.9,
            label=taxon.name,
            lineage=taxon.lineage,
            label_score=0.9,
            top_five=(Guess(self._taxa[kind], 0.4 if taxon == ANIMAL else 0.9), Guess(self._taxa[kind - 1], 0.1)),
            boxes=path,
            species_vector=pack(self._looks[kind] + 2 * random.standard_normal(512, np.float32)),
            face_tracks=faces,
        )
        findings = Findings(
            status="ok",
            width=1920,
            height=1080,
            duration=10,
            frame_rate=30,
            captured_at=START + timedelta(seconds=DAYS * 86_400 * number // of),
            time_source="container",
            bundle="made up",
            face_space=self.space,
            species_space="made up",
            tracks=(track,),
        )
        camera, media = f"c{random.integers(CAMERAS)}", hashlib.sha256(str(number).encode()).hexdigest()
        return Report(media=media, revision=1, path=f"{camera}/{number}.mp4", camera=camera, findings=findings)

    def fill(self, store: Store, sightings: int) -> None:
        """Straight into the tables, as HQ would hold them. A tenth of the faces are confirmed."""
        with store.writing() as session:
            register_space(session, self.space, self._faces.shape[1])
            state_of(session).face_space, state_of(session).looked_over = self.space, sightings
            version = state_of(session).catalogue_version
            session.add_all(Individual(name=f"Ape {n}", species=APE.name, retired=False) for n in range(INDIVIDUALS))
            for n in range(CAMERAS):
                position = {"latitude": 5.8 + n // 10 / 100, "longitude": -7.3 + n % 10 / 100, "utc_offset": 0}
                camera = Camera(id=n + 1, station=STATION, name=f"c{n}")
                session.add(
                    Deployment(camera=camera, place=f"p{n}", start=START, downtimes=[], retired=False, **position)
                )
        for first in progress(range(0, sightings, 5000), "Filling the store"):
            rows: dict[Any, list[dict[str, Any]]] = defaultdict(list)
            for number in range(first, min(first + 5000, sightings)):
                for table, row in self._rows(self.report(number, sightings), number, version):
                    rows[table].append(row)
            with store.writing() as session:
                for table in (Media, Sighting, Face, Embedding, Match):
                    session.connection().execute(insert(table), rows[table])

    def _face(self, number: int) -> bytes:
        centre = self._faces[number % INDIVIDUALS]
        return pack(centre + 1.5 * self._random.standard_normal(len(centre), np.float32))

    def _rows(self, report: Report, number: int, version: int) -> list[tuple[Any, dict[str, Any]]]:
        found, (track,) = report.findings, report.findings.tracks
        row, who = number + 1, number % INDIVIDUALS + 1
        where = {"camera_id": int(str(report.camera)[1:]) + 1, "taken_at": found.captured_at}
        media = dict(found) | {"id": report.media, "revision": 1, "station": STATION, "camera": report.camera}
        first = {"first_label": track.label, "first_lineage": track.lineage, "labelled_by": found.bundle}
        sighting = dict(track) | first | {"id": row, "media_id": report.media, "track": 0}
        rows: list[tuple[Any, dict[str, Any]]] = [
            (Media, media | where | {"path": report.path}),
            (Sighting, sighting | where | {"jpeg": self._jpeg}),
        ]
        for face in track.face_tracks:
            confirmed = self._random.random() < 0.1
            own = {"id": row, "sighting_id": row, "face_track": 0, "scene": report.media, "boxes": face.boxes}
            own |= {"encounter": str(number // 50), "pixels": face.pixels, "jpeg": self._jpeg, "species": APE.name}
            verdict = {"verdict": "confirmed", "individual_id": who, "decided_by": "ada"}
            rows.append((Face, own | (verdict if confirmed else dict.fromkeys(verdict))))
            rows.append((Embedding, {"face_id": row, "space": self.space, "vector": face.vector}))
            decision = str(self._random.choice(["known", "unsure", "new"]))
            match = {"face_id": row, "catalogue_version": version, "matcher": "fitted", "decision": decision}
            match |= {"individual_id": who if decision == "known" else None, "candidates": [[who, 0.7], [1, 0.2]]}
            rows += [] if confirmed else [(Match, match)]
        return rows
