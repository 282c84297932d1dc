"""Each step's batch, from the seed and the step alone: the same after a resume, and with any number of processes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.utils.data import Dataset

from panthoot_core.errors import PanthootError
from panthoot_core.vision.pictures import Picture
from panthoot_training.pretraining.faces import FaceSet
from panthoot_training.pretraining.recipes import GROUP, Recipe
from panthoot_training.pretraining.views import global_crops, group_masks, local_crops

ATTEMPTS = 200

_TRACKS_PER_SOURCE = 1 << 32


class Weighted(NamedTuple):
    faces: FaceSet
    weight: float


class Batch(NamedTuple):
    """One process's part. Crops are uint8, (crops, faces, height, width, 3)."""

    global_crops: Tensor
    local_crops: Tensor
    masks: Tensor
    """(2, faces, rows, columns)."""
    tracks: Tensor
    rivals: Tensor
    """For each face, a track that shared a frame with its own, or -1."""
    corrupt: Tensor
    """Pairs of a source and a row that were passed over."""


class Batches(Dataset[Batch]):
    def __init__(self, sources: Sequence[Weighted], recipe: Recipe, patch: int, rank: int = 0, world: int = 1) -> None:
        if recipe.batch % (GROUP * world):
            raise PanthootError(f"With {world} process(es), --batch must be a multiple of {GROUP * world}.")
        self._sources = [source.faces for source in sources]
        self._chances = np.array([source.weight for source in sources]) / sum(source.weight for source in sources)
        self._recipe = recipe
        self._patch = patch
        self._groups = np.arange(recipe.batch // GROUP).reshape(world, -1)[rank].tolist()

    def __getitem__(self, step: int) -> Batch:
        recipe, patch = self._recipe, self._patch
        large, small, masks, tracks, rivals = [], [], [], [], []
        corrupt: list[tuple[int, int]] = []
        locals_wanted = recipe.local_crops if recipe.objective == "dinov2" else 0
        for group in self._groups:
            random = np.random.default_rng([recipe.seed, step, group])
            for face, track, rival in self._draw(random, corrupt):
                large.append(global_crops(face, _whole_patches(recipe.global_pixels, patch), random))
                small.append(local_crops(face, _whole_patches(recipe.local_pixels, patch), locals_wanted, random))
                tracks.append(track)
                rivals.append(rival)
            masks += list(group_masks(round(recipe.global_pixels / patch), random))
        by_crop = (torch.from_numpy(np.stack(each, axis=1)) for each in (large, small, masks))
        return Batch(*by_crop, torch.tensor(tracks), torch.tensor(rivals), torch.tensor(corrupt))  # type: ignore[call-arg]

    def _draw(self, random: Generator, corrupt: list[tuple[int, int]]) -> list[tuple[Picture, int, int]]:
        """With the track term, a group is two faces of one track and two of another, if possible one that it met."""
        drawn: list[tuple[Picture, int, int]] = []
        source = track = 0
        for _ in range(ATTEMPTS):
            wanted: int | None = None
            if self._recipe.track_weight and drawn:
                met = self._sources[source].rivals.get(track)
                wanted = track if len(drawn) % 2 else int(random.choice(met)) if met else None
            if wanted is None or random.random() < 0.02:  # now and then, so that a corrupt track cannot hold it up
                source, wanted = int(random.choice(len(self._sources), p=self._chances)), None
            faces = self._sources[source]
            row = int(random.integers(len(faces)) if wanted is None else random.choice(faces.rows_of(wanted)))
            if (picture := faces.picture(row)) is None:
                corrupt.append((source, row))
                continue
            number = source * _TRACKS_PER_SOURCE + (track := int(faces.tracks[row]))
            drawn.append((picture, number, drawn[0][1] if self._met(drawn, source, track) else -1))
            if len(drawn) == GROUP:
                return drawn
        raise PanthootError(f"Nearly all the crops of {faces.folder} are corrupt, or its disk has gone.")

    def _met(self, drawn: list[tuple[Picture, int, int]], source: int, track: int) -> bool:
        return bool(drawn) and drawn[0][1] - source * _TRACKS_PER_SOURCE in self._sources[source].rivals.get(track, ())


def _whole_patches(pixels: int, patch: int) -> int:
    return round(pixels / patch) * patch
