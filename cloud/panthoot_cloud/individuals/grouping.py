"""Storing the groups that discovery finds among the faces with no name."""

from collections import defaultdict

import numpy as np
from sqlalchemy import bindparam, select, update

from panthoot_cloud.matching.discovery import discover
from panthoot_cloud.matching.gallery import MIN_PIXELS
from panthoot_cloud.store import Store
from panthoot_cloud.store.tables import Embedding, Face, Match
from panthoot_core import vectors
from panthoot_core.bundle import FaceEmbedderEntry

MAX_FACES = 20_000
"""The latest are grouped, since finding neighbours is quadratic. Older ones follow as these get names."""


def regroup(store: Store, embedder: FaceEmbedderEntry) -> None:
    """A group is numbered by its first face."""
    query = select(Face, Embedding.vector).join(Embedding).join(Match).where(Embedding.space == embedder.fingerprint)
    query = query.where(Match.decision != "known", Face.pixels >= MIN_PIXELS)
    by_species: dict[str, list[tuple[Face, bytes]]] = defaultdict(list)
    with store.reading() as session:
        for face, vector in reversed(session.execute(query.order_by(Face.id.desc()).limit(MAX_FACES)).all()):
            by_species[face.species].append((face, vector))

    rows = []
    for unknown in by_species.values():
        frames = [{(face.scene, t) for t in face.times} for face, _ in unknown]
        for group in discover(np.stack([vectors.unpack(v) for _, v in unknown]), frames, embedder.group_above):
            rows += [{"face": unknown[row][0].id, "first": unknown[group[0]][0].id} for row in group]
    with store.writing() as session:
        session.execute(update(Match).where(Match.group.is_not(None)).values(group=None))
        if rows:
            session.connection().execute(
                update(Match).where(Match.face_id == bindparam("face")).values(group=bindparam("first")), rows
            )
