"""A new face embedder against the present one, on the faces that people have confirmed at HQ."""

import math
from collections import defaultdict
from typing import NamedTuple

import numpy as np
from sqlalchemy import select

from panthoot_cloud.matching.enrolled import Enrolled
from panthoot_cloud.store import Store
from panthoot_cloud.store.tables import Face
from panthoot_core.bundles.manifest import EmbedderEntry
from panthoot_core.errors import PanthootError
from panthoot_core.inference.models import Embedder
from panthoot_core.runtime.progress import progress
from panthoot_core.vision.pictures import from_jpeg
from panthoot_core.vision.vectors import pack
from panthoot_training.evaluation.reid import first_candidate
from panthoot_training.evaluation.splits import split_by_order

MAX_FACES = 2000


class Comparison(NamedTuple):
    faces: int
    present: float
    new: float
    """The share of right first candidates, with each individual's latest encounters against the earlier ones."""

    def __str__(self) -> str:
        return (
            f"First candidate right, on {self.faces} confirmed faces: {self.present:.1%} now, {self.new:.1%} with it."
        )

    @property
    def is_worse(self) -> bool:
        """Equal shares can differ in their last bits, since they are summed in another order."""
        return self.new < self.present and not math.isclose(self.new, self.present)


def compare_embedders(
    store: Store, present: Embedder[EmbedderEntry], new: Embedder[EmbedderEntry], matcher: str
) -> Comparison | None:
    """Both work from HQ's stored pictures. None if no species has two individuals with two encounters each."""
    query = select(Face.id, Face.species, Face.individual_id, Face.encounter).filter_by(verdict="confirmed")
    with store.reading() as session:
        rows = session.execute(query.where(Face.jpeg.is_not(None)).order_by(Face.id)).all()
        by_species = defaultdict(list)
        for index in np.unique(np.linspace(0, len(rows) - 1, min(len(rows), MAX_FACES)).round().astype(int)):
            by_species[rows[index].species].append(rows[index])

        figures = []
        for faces in by_species.values():
            who, encounters = [row.individual_id for row in faces], [row.encounter for row in faces]
            vectors = []
            for row in progress(faces, "Comparing embedders"):
                picture = from_jpeg(session.get_one(Face, row.id).jpeg or b"")
                vectors.append([pack(each.embed([picture])[0]) for each in (present, new)])
            try:
                splits = [split_by_order(Enrolled.of(packed, who, encounters)) for packed in zip(*vectors, strict=True)]
                figures.append((len(faces), *(first_candidate(split, matcher) for split in splits)))
            except PanthootError:
                continue
    if not figures:
        return None
    counts, *shares = np.transpose(figures)
    return Comparison(int(counts.sum()), *np.average(shares, axis=1, weights=counts).tolist())
