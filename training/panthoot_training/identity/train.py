"""From a folder of named face crops to an adapter's checkpoint."""

import logging
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from panthoot_cloud.individuals.folder import named_photos
from panthoot_cloud.matching.enrolled import Enrolled
from panthoot_core.bundles.provenance import PictureSet
from panthoot_core.errors import PanthootError
from panthoot_core.inference.faces import CROP_PIXELS
from panthoot_core.media import read_picture
from panthoot_core.runtime.progress import progress
from panthoot_core.vision.boxes import WHOLE_FRAME
from panthoot_core.vision.pictures import Picture, cut
from panthoot_core.vision.vectors import pack
from panthoot_export.networks.adapter import KEPT_PARTS, PART_CHANNELS, Adapter, AdapterSettings, FaceEmbedder
from panthoot_export.networks.checkpoints import History, save_checkpoint
from panthoot_training.device import DEVICE
from panthoot_training.evaluation.reid import first_candidate
from panthoot_training.evaluation.splits import split_by_order
from panthoot_training.identity.cosines import measure_thresholds
from panthoot_training.identity.parts import MIRRORED_VIEWS, describe, fit_parts, main_directions
from panthoot_training.identity.whitening import NEAR, nuisance_directions, part_worth, telling_channels

log = logging.getLogger(__name__)

DIMENSIONS = 2040
"""With half as many, the first candidate is right two points less often."""
NUISANCES = 900

DRAFT_CHANNELS = 384

FOLDS = 3
MIN_INDIVIDUALS = 6
MIN_FACES_EACH = NEAR + 2
MAX_FACES = 10_000


class Fit(NamedTuple):
    """An adapter, with the parts and the channels that it took from its draft."""

    adapter: Adapter
    parts: Tensor
    channels: Tensor

    def embed(self, described: Tensor) -> Tensor:
        """Each view of each face, from the draft's description."""
        return torch.stack([self.adapter.project(view[:, self.parts] @ self.channels) for view in described])


def train_adapter(folder: Path, out: Path) -> None:
    """Fit without each third of the individuals, to measure the thresholds on them, and then to all."""
    crops, who = _read(folder)
    out.parent.mkdir(parents=True, exist_ok=True)
    draft, described = describe_by_parts(crops)
    thirds = who.bincount().argsort(descending=True, stable=True).argsort()[who] % FOLDS
    unseen = [_set_aside(draft, described, who, thirds == third) for third in progress(range(FOLDS), "Setting aside")]
    right = ", ".join(f"{first_candidate(split_by_order(faces), 'fitted'):.0%}" for faces in unseen)
    log.info("On each third of the individuals, set aside in turn, the first candidate is right: %s", right)
    settings = AdapterSettings(
        dimensions=DIMENSIONS, describer="base", nuisances=NUISANCES, **measure_thresholds(unseen)
    )
    history = History(trained_on=(PictureSet.of_files(folder, (path for _, path in named_photos(folder))),))
    save_checkpoint(fit_adapter(draft, described, who).adapter.cpu().half(), settings, out, history)


def describe_by_parts(crops: Sequence[Picture]) -> tuple[Adapter, Tensor]:
    """A draft adapter, which knows a face's parts but no names, and its description of these faces."""
    torch.manual_seed(0)
    embedder = FaceEmbedder(Adapter(0, channels=DRAFT_CHANNELS)).to(DEVICE)
    fit_parts(embedder, crops)
    return embedder.adapter, describe(embedder, crops, np.random.default_rng(0))


def fit_adapter(draft: Adapter, described: Tensor, who: Tensor, near: int = NEAR) -> Fit:
    """Its parts are the draft's, best first."""
    worth, ranked = part_worth(described, who, near).sort(descending=True)
    channels = telling_channels(kept := described[:, :, ranked[:KEPT_PARTS]], who, PART_CHANNELS["base"])
    adapter = Adapter(DIMENSIONS, nuisances=NUISANCES).to(DEVICE)
    adapter.centres.copy_(draft.centres[ranked])
    adapter.reduction.copy_(draft.reduction @ channels)
    adapter.averages.copy_(draft.averages[ranked] @ channels)
    adapter.worths.copy_(worth[:KEPT_PARTS, None].clamp(min=1e-4).sqrt())
    views = functional.normalize((kept @ channels * adapter.worths).flatten(2), dim=2)
    adapter.nuisance.copy_(nuisance_directions(views, who, NUISANCES))
    parts = views[:MIRRORED_VIEWS].mean(dim=0).view(len(who), KEPT_PARTS, -1).unbind(1)
    adapter.bases.copy_(torch.stack([main_directions(part, DIMENSIONS // KEPT_PARTS) for part in parts]))
    return Fit(adapter, ranked[:KEPT_PARTS], channels)


def _set_aside(draft: Adapter, described: Tensor, who: Tensor, aside: Tensor) -> Enrolled:
    """These faces, as embedded by an adapter that was fitted to all the others."""
    fit = fit_adapter(draft, described[:, ~aside], who[~aside])
    vectors = fit.embed(described[:MIRRORED_VIEWS, aside]).mean(dim=0)
    return Enrolled.of(list(map(pack, vectors.cpu().numpy())), who[aside].tolist(), [""] * len(vectors))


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
