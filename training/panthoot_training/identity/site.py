"""The quick way to learn from tracks: the backbone stays frozen, so each face goes through it only three times."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from panthoot_core.bundles.starter import PACKAGED
from panthoot_core.errors import PanthootError
from panthoot_core.runtime.progress import progress
from panthoot_core.vision.pictures import Picture
from panthoot_export.networks.adapter import KEPT_PARTS, AdapterSettings, FaceEmbedder, load_adapter
from panthoot_export.networks.checkpoints import History, history_in, save_checkpoint
from panthoot_export.source import UNMEASURED_COSINES
from panthoot_training.device import DEVICE
from panthoot_training.identity.parts import MIRRORED_VIEWS, describe
from panthoot_training.identity.train import describe_by_parts, fit_adapter
from panthoot_training.pretraining.batches import Weighted
from panthoot_training.pretraining.tracks import track_loss

log = logging.getLogger(__name__)

STARTER = PACKAGED / "face_embedder.safetensors"

MAX_FACES = 5000
"""Each goes through both backbones three times."""
MAX_PER_TRACK = 24
MIN_TRACKS = 8

STEPS = 200
RATE = 3e-4
"""These two were chosen on individuals set aside from the starter's training faces."""

RUNS, RUN = 48, 4
"""A step takes this many runs of neighbouring faces, which are mostly of one track."""


class _Sample(NamedTuple):
    crops: list[Picture]
    tracks: Tensor
    rivals: Tensor
    """For each two tracks, whether they shared a frame."""


def adapt_to_site(sources: Sequence[Weighted], out: Path, start: Path | None) -> None:
    """Go on from an adapter; or without one, fit one to stock DINOv2, with tracks in the place of individuals."""
    earlier = load_adapter(start)[0] if start else None
    crops, tracks, rivals = _sample(sources)
    history = (history_in(start) if start else History()).continued(*(each.faces.record for each in sources))
    out.parent.mkdir(parents=True, exist_ok=True)
    if earlier is None:
        draft, described = describe_by_parts(crops)
        fit = fit_adapter(draft, described, tracks, near=0)
        views, adapter = fit.embed(described), fit.adapter.cpu().unfactored().to(DEVICE)
    else:
        torch.manual_seed(0)
        adapter = earlier.float().unfactored()
        described = describe(FaceEmbedder(adapter).to(DEVICE), crops, np.random.default_rng(0))
        views = described[:, :, :KEPT_PARTS].flatten(2) @ adapter.projection
    adapter.projection.add_(adapter.projection @ _correction(functional.normalize(views, dim=2), tracks, rivals))
    settings = AdapterSettings(dimensions=views.shape[2], describer=adapter.describer, **UNMEASURED_COSINES)
    save_checkpoint(adapter.cpu().half(), settings, out, history)


def _correction(views: Tensor, tracks: Tensor, rivals: Tensor) -> Tensor:
    """The matrix whose product, added to an embedding, lowers the track loss."""
    plain, varied = views[:MIRRORED_VIEWS].mean(dim=0), views[MIRRORED_VIEWS]
    correction = views.new_zeros(views.shape[2], views.shape[2], requires_grad=True)
    optimiser = torch.optim.Adam([correction], RATE)
    for _ in progress(range(STEPS), "Learning from tracks"):
        rows = (torch.randint(len(tracks), (RUNS, 1)) + torch.arange(RUN)).flatten() % len(tracks)
        faces, whose = torch.cat([plain[rows], varied[rows]]), tracks[rows].repeat(2)
        optimiser.zero_grad()
        track_loss(faces + faces @ correction, whose, rivals[whose][:, whose]).backward()  # type: ignore[no-untyped-call]
        optimiser.step()
    return correction.detach()


def _sample(sources: Sequence[Weighted]) -> _Sample:
    """Whole stretches of each source, so that tracks which met stay together."""
    crops: list[Picture] = []
    numbers: dict[tuple[int, int], int] = {}
    tracks, corrupt = [], 0
    for index, (faces, weight) in enumerate(sources):
        allowed = len(crops) + MAX_FACES * weight / sum(each.weight for each in sources)
        stretches = np.array_split(np.arange(faces.tracks.max() + 1), faces.tracks.max() // MIN_TRACKS + 1)
        order = np.random.default_rng(0).permutation(len(stretches))
        for track in (track for stretch in order for track in stretches[stretch].tolist()):
            if len(crops) >= allowed:
                break
            rows = faces.rows_of(track)
            pictures = [faces.picture(row) for row in rows[:: -(-len(rows) // MAX_PER_TRACK)]]
            if whole := [picture for picture in pictures if picture]:
                tracks += [numbers.setdefault((index, track), len(numbers))] * len(whole)
            crops += whole
            corrupt += len(pictures) - len(whole)
    if corrupt:
        log.warning("Passed over %d corrupt crop(s)", corrupt)
    if (long := int((np.bincount(tracks) > 1).sum())) < MIN_TRACKS:
        raise PanthootError(f"This needs {MIN_TRACKS} tracks of two faces or more, and the sources have {long}.")

    rivals = torch.zeros(len(numbers), len(numbers), dtype=torch.bool)
    for (index, track), number in numbers.items():
        met = [(index, other) for other in sources[index].faces.rivals.get(track, ())]
        rivals[number, [numbers[each] for each in met if each in numbers]] = True
    log.info("Learning from %d faces of %d tracks", len(crops), len(numbers))
    return _Sample(crops, torch.tensor(tracks, device=DEVICE), rivals.to(DEVICE))
