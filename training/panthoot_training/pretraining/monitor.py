"""Watching a run: curves for TensorBoard, a k-NN probe, and a warning if the embeddings collapse."""

import logging
import math
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.utils.tensorboard import SummaryWriter

from panthoot_cloud.individuals.folder import named_photos
from panthoot_cloud.matching.enrolled import Enrolled
from panthoot_core.errors import PanthootError
from panthoot_core.media import read_picture
from panthoot_core.vision.pictures import Picture, fit
from panthoot_core.vision.vectors import pack, unit
from panthoot_export.networks.vit import SIZE, Vit
from panthoot_export.source import COLLAPSED_COSINE, CROP_STRETCH, is_collapsed
from panthoot_training.device import DEVICE, mixed_precision
from panthoot_training.evaluation.reid import first_candidate
from panthoot_training.evaluation.splits import split_by_order
from panthoot_training.pretraining.faces import FaceSet

log = logging.getLogger(__name__)

COLLAPSED_SPREAD = math.sqrt(1 - COLLAPSED_COSINE)
"""Of unit vectors about their mean: 0 if all are one, and near 1 if they point everywhere."""

PROBE_FACES = 3000
PROBE_BATCH = 32


def spread(embeddings: Tensor) -> float:
    return math.sqrt(functional.normalize(embeddings.detach(), dim=1).var(dim=0).sum())


def has_collapsed(backbone: Vit, faces: FaceSet) -> bool:
    pictures = filter(None, map(faces.picture, faces.spread(PROBE_BATCH)))
    return is_collapsed(unit(_embed(backbone, _as_batch(pictures)).cpu().numpy()))


def _as_batch(pictures: Iterable[Picture]) -> Tensor:
    return torch.tensor(np.stack([fit(each, SIZE, CROP_STRETCH)[0] for each in pictures]))


@torch.no_grad()
def _embed(backbone: Vit, pixels: Tensor) -> Tensor:
    training = backbone.training
    with mixed_precision():
        vectors = torch.cat([backbone.eval()(each.to(DEVICE)).float() for each in pixels.split(PROBE_BATCH)])  # type: ignore[no-untyped-call]
    backbone.train(training)
    return vectors


class Probe:
    """The paper's k-NN on named faces: each individual's last 30% against everyone's first 70%."""

    def __init__(self, folder: Path) -> None:
        if len(photos := named_photos(folder)) > PROBE_FACES:
            raise PanthootError(f"A probe takes {PROBE_FACES} faces at most, and {folder} has {len(photos)}.")
        self._who = np.unique([name for name, _ in photos], return_inverse=True)[1].tolist()
        self._pixels = _as_batch(read_picture(path) for _, path in photos)
        split_by_order(split_by_order(self._enrolled([b"\1"] * len(photos))).gallery)  # refuses too few now, not later

    def __call__(self, backbone: Vit) -> float:
        vectors = _embed(backbone, self._pixels)
        return first_candidate(split_by_order(self._enrolled(list(map(pack, vectors.cpu().numpy())))), "knn")

    def _enrolled(self, packed: list[bytes]) -> Enrolled:
        return Enrolled.of(packed, self._who, [""] * len(packed))


class Monitor:
    def __init__(self, folder: Path, first_step: int, probe: Probe | None) -> None:
        self._writer = SummaryWriter(folder, purge_step=first_step + 1)
        self._probe = probe
        self._latest: dict[str, float] = {}
        self._collapsed = False

    def record(self, step: int, figures: dict[str, float], *, warmed_up: bool) -> None:
        """A fresh network gives nearly one vector for every face, so that is no collapse until it has warmed up."""
        self._latest = figures
        for name, value in figures.items():
            self._writer.add_scalar(name, value, step)
        collapsed = warmed_up and figures["spread"] < COLLAPSED_SPREAD
        if collapsed and not self._collapsed:
            log.warning("Step %d: the embeddings have collapsed to one point. Start again with a lower --rate.", step)
        self._collapsed = collapsed

    def report(self, step: int, backbone: Vit) -> None:
        figures = {name: value for name, value in self._latest.items() if "/" not in name}
        if self._probe:
            figures["probe"] = self._probe(backbone)
            self._writer.add_scalar("probe", figures["probe"], step)
        self._writer.flush()
        log.info("Step %d: %s", step, ", ".join(f"{name} {value:.3f}" for name, value in figures.items()))
