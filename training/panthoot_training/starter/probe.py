"""A small correction of the zero-shot scores of the great apes, learnt from boxed photos.

Names alone take a wild chimpanzee that is seen from behind for a gorilla or a bear. The probe adds a linear term to
each genus's logit, and so leaves the order of all other animals as it is.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from numpy.random import Generator
from PIL import ImageEnhance
from torch.nn import functional

from panthoot_core.inference.models import Models
from panthoot_core.media import read_picture
from panthoot_core.runtime.progress import progress
from panthoot_core.species.crops import body_crop
from panthoot_core.vision.boxes import Box
from panthoot_core.vision.pictures import Picture, cut
from panthoot_training.detection.photos import LabelledPhoto
from panthoot_training.lighting import degrade

GENERA = {"chimpanzee": "pan", "wild-frames": "pan", "gorilla": "gorilla", "orangutan": "pongo"}
"""By a photo's folder. Any other folder holds no ape."""

BIASES = {"pan": 1.0, "gorilla": 0.0, "pongo": 0.0}
"""Log odds. Chimpanzees are what most users' cameras see; from 1.4 on, dim gorillas start to pass for them."""

PENALTY = 0.1
"""On the squared weights. Chosen by cross-validation, as were the biases."""

WORSE_VIEWS = 2
"""Of each ape. Most of their photos are from zoos, and far better than a trap's."""


def train_probe(photos: Sequence[LabelledPhoto], models: Models) -> dict[str, tuple[float, ...]]:
    """For each genus, a weight for each dimension of the species embedder, and then a bias."""
    random, genera = np.random.default_rng(0), [*BIASES, None]
    embedded, truths = [], []
    for photo in progress(photos, "Embedding animals"):
        genus = GENERA.get(photo.path.parent.name)
        embedded += [*(vectors := models.species_embedder.embed(list(_views(photo, bool(genus), random))))]
        truths += [genera.index(genus)] * len(vectors)

    shares = np.zeros((len(embedded), len(genera)), np.float32)
    for row, vector in enumerate(embedded):
        for taxon, score in models.zero_shot.guesses(vector[None]):
            shares[row, genera.index(taxon.lineage[3] if taxon.is_ape else None)] += score
    weights = _fit(torch.tensor(np.array(embedded)), torch.tensor(shares).clamp(min=1e-30).log(), torch.tensor(truths))
    return {
        genus: tuple(round(weight, 4) for weight in (*column.tolist(), bias))
        for (genus, bias), column in zip(BIASES.items(), weights.T, strict=True)
    }


def _fit(vectors: torch.Tensor, logits: torch.Tensor, truths: torch.Tensor) -> torch.Tensor:
    weights = torch.zeros(vectors.shape[1], len(BIASES), requires_grad=True)
    optimiser = torch.optim.LBFGS([weights], max_iter=100, line_search_fn="strong_wolfe")

    def loss() -> torch.Tensor:
        optimiser.zero_grad()
        corrected = logits + functional.pad(vectors @ weights, (0, 1))
        total = functional.cross_entropy(corrected, truths, reduction="sum") + PENALTY * weights.square().sum()
        total.backward()  # type: ignore[no-untyped-call]
        return total

    optimiser.step(loss)  # type: ignore[no-untyped-call]
    return weights.detach()


def _views(photo: LabelledPhoto, is_ape: bool, random: Generator) -> Iterator[Picture]:
    """Of its largest animal; of every one in a frame from the wild, since those are few."""
    boxes = sorted((box for kind, box, _ in photo.labels if kind == "animal"), key=lambda box: -box.area)
    is_wild, picture = photo.path.parent.name == "wild-frames", read_picture(photo.path)
    for box in boxes if is_wild else boxes[:1]:
        yield (crop := body_crop(picture, box))
        # Other animals of the forest are made worse too, or the probe would learn that a poor picture is an ape.
        for _ in range(WORSE_VIEWS * (not is_wild) if is_ape else "forest" in photo.path.parts):
            side = random.uniform(0.55, 1)
            left, top = random.uniform(0, 1 - side, 2)
            part = cut(crop, Box(left, top, side, side), int(random.integers(48, 200)))
            yield degrade(ImageEnhance.Brightness(part).enhance(random.uniform(0.4, 1)), random, 0.2)
