"""Storing the groups that discovery finds among the faces with no name."""

from collections import defaultdict

import numpy as np
from sqlalchemy import bindparam, select, update

from panthoot_cloud.matching.discovery import discover
from panthoot_cloud.matching.gallery import MIN_PIXELS
from panthoot_cloud.sightings.relabelling import NO_APE
from panthoot_cloud.store import Store
from panthoot_cloud.store.tables import Embedding, Face, Match
from panthoot_core.bundles.manifest import FaceEmbedderEntry
from panthoot_core.vision import vectors

MAX_FACES = 20_000
"""The latest are grouped, since finding neighbours is quadratic. Older ones follow as these get names."""


def regroup(store: Store, embedder: FaceEmbedderEntry) -> None:
    """A group is numbered by its first face."""
    query = select(Face.id, Face.species, Face.scene, Face.boxes, Embedding.vector).join(Embedding).join(Match)
    query = query.where(Embedding.space == embedder.fingerprint, Match.decision != "known")
    query = query.where(Face.verdict.is_(None), Face.pixels >= MIN_PIXELS, Face.species != NO_APE)
    by_species = defaultdict(list)
    with store.reading() as session:
        for face in reversed(session.connection().execute(query.order_by(Face.id.desc()).limit(MAX_FACES)).all()):
            by_species[face.species].append(face)

    wanted: dict[int, int] = {}
    for unknown in by_species.values():
        frames = [{(face.scene, each.t) for each in face.boxes} for face in unknown]
        for group in discover(
            np.stack([vectors.unpack(face.vector) for face in unknown]), frames, embedder.group_above
        ):
            wanted |= {unknown[row].id: unknown[group[0]].id for row in group}
    with store.writing() as session:
        stored = dict(session.execute(select(Match.face_id, Match.group).where(Match.group.is_not(None))).all())
        changed = [face for face in stored.keys() | wanted.keys() if stored.get(face) != wanted.get(face)]
        if rows := [{"face": face, "first": wanted.get(face)} for face in changed]:
            session.connection().execute(
                update(Match).where(Match.face_id == bindparam("face")).values(group=bindparam("first")), rows
            )
