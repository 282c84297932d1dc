"""Gallery and queries from one set of named faces, never cutting through a track."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from panthoot_cloud.matching.enrolled import Enrolled
from panthoot_core.errors import PanthootError

QUERY_SHARE = 0.3
GALLERIES = 20


class Split(NamedTuple):
    gallery: Enrolled
    queries: Enrolled


def split_by_order(faces: Enrolled) -> Split:
    """Each individual's last tracks are the queries, as in the field, where sightings follow enrolment."""
    return _split(faces, None)


def split_at_random(faces: Enrolled, random: np.random.Generator) -> Split:
    return _split(faces, random)


def with_strangers(split: Split, galleries: int = GALLERIES) -> Iterator[Enrolled]:
    """The same gallery many times, each without a seeded third of its individuals."""
    ids = split.gallery.ids
    for seed in range(galleries):
        strangers = np.random.default_rng(seed).permutation(ids)[: round(len(ids) / 3)]
        yield split.gallery.take(~np.isin(split.gallery.individuals, strangers))


def _split(faces: Enrolled, random: np.random.Generator | None) -> Split:
    """An individual with one track has no queries."""
    asked: NDArray[np.bool_] = np.zeros(len(faces), bool)
    for rows in faces.rows_by_individual:
        tracks = np.unique(faces.encounters[rows])
        tracks = random.permutation(tracks) if random else tracks
        count = min(max(1, round(len(tracks) * QUERY_SHARE)), len(tracks) - 1)
        asked[rows] = np.isin(faces.encounters[rows], tracks[len(tracks) - count :])
    if len(np.unique(faces.individuals[asked])) < 2:
        raise PanthootError("Too few faces to split: two individuals at least need several tracks each.")
    return Split(faces.take(~asked), faces.take(asked))
