"""The baseline: a weighted vote of the nearest gallery faces (Iashin et al., 2025)."""

import faiss
import numpy as np

from panthoot_cloud.matching.enrolled import Enrolled
from panthoot_core.vision.boxes import Floats

NEIGHBOURS = 10
TEMPERATURE = 0.07
"""A neighbour's vote is exp(cosine / TEMPERATURE), as in DINO's evaluation."""


class NearestNeighbours:
    def __init__(self, faces: Enrolled, neighbours: int = NEIGHBOURS) -> None:
        self._columns = faces.columns
        self._individuals = len(faces.ids)
        self._neighbours = min(neighbours, len(faces))  # past the last face FAISS gives -1, which is a valid index
        self._index = faiss.IndexScalarQuantizer(
            faces.packed.shape[1], faiss.ScalarQuantizer.QT_fp16, faiss.METRIC_INNER_PRODUCT
        )
        for chunk in faces.chunks():
            self._index.add(chunk)

    def scores(self, vectors: Floats) -> Floats:
        """Each individual's share of the vote, times the nearest face's cosine so that a stranger scores low."""
        cosines, rows = self._index.search(vectors, self._neighbours)
        weights = np.exp((cosines - cosines[:, :1]) / TEMPERATURE)
        votes = np.zeros((len(vectors), self._individuals), np.float32)
        shares = weights / weights.sum(axis=1, keepdims=True) * cosines[:, :1].clip(min=1e-3)
        np.add.at(votes, (np.arange(len(vectors))[:, None], self._columns[rows]), shares)
        return votes
