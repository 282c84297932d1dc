"""From a folder of named face crops to an adapter's checkpoint."""

import logging
from collections import Counter
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from panthoot_cloud.individuals.folder import named_photos
from panthoot_cloud.matching.enrolled import Enrolled
from panthoot_core.boxes import WHOLE_FRAME
from panthoot_core.errors import PanthootError
from panthoot_core.faces import CROP_PIXELS
from panthoot_core.media import read_picture
from panthoot_core.pictures import Picture, cut
from panthoot_core.progress import progress
from panthoot_core.vectors import pack
from panthoot_export.adapter import KEPT_PARTS, PART_CHANNELS, Adapter, FaceEmbedder
from panthoot_export.checkpoints import save_checkpoint
from panthoot_training.device import DEVICE
from panthoot_training.evaluation.reid import first_candidate
from panthoot_training.evaluation.splits import split_by_order
from panthoot_training.identity.cosines import measure_cosines
from panthoot_training.identity.parts import MIRRORED_VIEWS, describe, fit_parts, main_directions
from panthoot_training.identity.whitening import NEAR, part_worth, spread_whitening

log = logging.getLogger(__name__)

DIMENSIONS = 1024

SET_ASIDE_EVERY = 3
MIN_INDIVIDUALS = 6
MIN_FACES_EACH = NEAR + 2
MAX_FACES = 10_000


def train_adapter(folder: Path, out: Path) -> None:
    """Fit twice: without a third of the individuals, to measure the cosines on them, and then to all."""
    crops, who = _read(folder)
    out.parent.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(0)
    embedder = FaceEmbedder(Adapter(DIMENSIONS)).to(DEVICE)
    fit_parts(embedder, crops)
    described = describe(embedder, crops, np.random.default_rng(0))

    aside = who.bincount().argsort(descending=True, stable=True).argsort()[who] % SET_ASIDE_EVERY == 1
    ranked, projection = fit_projection(described[:, ~aside], who[~aside])
    vectors = kept_parts(described[:, aside], ranked)[:MIRRORED_VIEWS].mean(dim=0) @ projection
    strangers = Enrolled.of(list(map(pack, vectors.cpu().numpy())), who[aside].tolist(), [""] * len(vectors))
    right = first_candidate(split_by_order(strangers), "fitted")
    log.info("On %d individuals set aside, the first candidate is %.0f%% right", len(strangers.ids), 100 * right)

    fit_adapter(embedder.adapter, described, who)
    save_checkpoint(embedder.adapter.cpu().half(), measure_cosines(strangers), out)


def fit_adapter(adapter: Adapter, described: Tensor, who: Tensor, near: int = NEAR) -> Tensor:
    """Put its parts in order, best first, and set its projection. Gives that order."""
    ranked, projection = fit_projection(described, who, near)
    adapter.centres.copy_(adapter.centres[ranked])
    adapter.averages.copy_(adapter.averages[ranked])
    adapter.projection.copy_(projection)
    return ranked


def fit_projection(described: Tensor, who: Tensor, near: int = NEAR) -> tuple[Tensor, Tensor]:
    """The parts, best first, and the matrix from the kept ones to an embedding."""
    worth, ranked = part_worth(described, who, near).sort(descending=True)
    weights = worth[:KEPT_PARTS].clamp(min=1e-4).sqrt().repeat_interleave(PART_CHANNELS)
    views = functional.normalize(kept_parts(described, ranked) * weights, dim=2)
    whitening = spread_whitening(views, who)
    directions = main_directions(views[:MIRRORED_VIEWS].mean(dim=0) @ whitening, DIMENSIONS)
    return ranked, weights[:, None] * whitening @ directions


def kept_parts(described: Tensor, ranked: Tensor) -> Tensor:
    return described[:, :, ranked[:KEPT_PARTS]].flatten(2)


def _read(folder: Path) -> tuple[list[Picture], Tensor]:
    photos = named_photos(folder)
    counts = Counter(name for name, _ in photos)
    if sum(count >= MIN_FACES_EACH for count in counts.values()) < MIN_INDIVIDUALS or len(photos) > MAX_FACES:
        raise PanthootError(
            f"Training needs {MIN_INDIVIDUALS} individuals with {MIN_FACES_EACH} faces each, and takes {MAX_FACES} "
            f"faces at most. {folder} has {len(photos)} faces of {len(counts)} individuals."
        )
    numbers = {name: number for number, name in enumerate(counts)}
    crops = [cut(read_picture(path), WHOLE_FRAME, 2 * CROP_PIXELS) for _, path in progress(photos, "Reading")]
    return crops, torch.tensor([numbers[name] for name, _ in photos], device=DEVICE)
