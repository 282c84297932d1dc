"""Gallery and queries from one set of named faces, never cutting through a track."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from panthoot_cloud.matching.enrolled import Enrolled, Integers
from panthoot_core.errors import PanthootError

QUERY_SHARE = 0.3
GALLERIES = 20

PAPER_TRACKS, PAPER_QUERY_SHARE, PAPER_FACES = 42, 1 / 6, 10
"""Iashin et al. (2025) draw 35 tracks of each individual for the gallery and 7 as queries, with 10 faces each."""


class Split(NamedTuple):
    gallery: Enrolled
    queries: Enrolled


def split_by_order(faces: Enrolled) -> Split:
    """Each individual's last tracks are the queries, as in the field, where sightings follow enrolment."""
    return _split(faces, [np.unique(faces.encounters[rows]) for rows in faces.rows_by_individual], QUERY_SHARE)


def split_at_random(faces: Enrolled, random: np.random.Generator) -> Split:
    """The paper's. Of 8 portraits or fewer it leaves one out, as the paper does with PetFace."""
    drawn = []
    for rows in map(random.permutation, faces.rows_by_individual):
        for track in random.permutation(np.unique(faces.encounters[rows]))[:PAPER_TRACKS]:
            drawn += rows[faces.encounters[rows] == track][:PAPER_FACES].tolist()
    faces = faces.take(np.sort(drawn))
    tracks = [random.permutation(np.unique(faces.encounters[rows])) for rows in faces.rows_by_individual]
    return _split(faces, tracks, PAPER_QUERY_SHARE)


def with_strangers(split: Split, galleries: int = GALLERIES) -> Iterator[Enrolled]:
    """The same gallery many times, each without a seeded third of its individuals."""
    ids = split.gallery.ids
    for seed in range(galleries):
        strangers = np.random.default_rng(seed).permutation(ids)[: round(len(ids) / 3)]
        yield split.gallery.take(~np.isin(split.gallery.individuals, strangers))


def _split(faces: Enrolled, ordered_tracks: list[Integers], share: float) -> Split:
    """The last of each individual's tracks are the queries. An individual with one track has none."""
    asked: NDArray[np.bool_] = np.zeros(len(faces), bool)
    for rows, tracks in zip(faces.rows_by_individual, ordered_tracks, strict=True):
        count = min(max(1, round(len(tracks) * share)), len(tracks) - 1)
        asked[rows] = np.isin(faces.encounters[rows], tracks[len(tracks) - count :])
    if len(np.unique(faces.individuals[asked])) < 2:
        raise PanthootError("Too few faces to split: two individuals at least need several tracks each.")
    return Split(faces.take(~asked), faces.take(asked))
