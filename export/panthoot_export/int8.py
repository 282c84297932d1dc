"""Giving a bundle's models INT8 graphs, calibrated on what each would be shown of some real photos."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path

import numpy as np
import onnx

from panthoot_core.bundles.manifest import Bundle
from panthoot_core.engines.backend import Backend
from panthoot_core.engines.openvino import OpenVinoEngine
from panthoot_core.engines.parity import agreement, in_order
from panthoot_core.errors import PanthootError
from panthoot_core.inference.faces import ZOOM, find_faces, head_crop
from panthoot_core.inference.models import Models
from panthoot_core.media import read_picture
from panthoot_core.runtime.progress import progress
from panthoot_core.species.crops import body_crop
from panthoot_core.vision.boxes import WHOLE_FRAME
from panthoot_core.vision.pictures import Picture, cut, fit
from panthoot_export.graphs.quantise import to_int8

log = logging.getLogger(__name__)

MIN_PICTURES = 16
MAX_PICTURES = 96
HELD_BACK_EVERY = 4

LEAST_AGREEMENT = 0.98
"""With FP32, on the pictures held back. For a detector it is that of the scores."""

SPARED = ("head.", "adapter.", "patch_embed", "visual.conv1")
"""A transformer's first layer and this project's own last ones are cheap, and sensitive."""


def add_int8(bundle: Bundle, photos: Mapping[str, Sequence[Path]]) -> Iterator[tuple[str, str]]:
    """Write a graph for each of these roles that has enough pictures and stays faithful; give role and file."""
    models = Models(bundle, Backend("fp32", "cpu"))
    for role, paths in progress(photos.items(), "Calibrating INT8", len(photos)):
        model = models.by_role[role]
        shown = islice(_shown(role, paths, models), MAX_PICTURES)
        pictures = [fit(picture, model.entry.size, model.entry.max_stretch)[0][None] for picture in shown]
        if len(pictures) < MIN_PICTURES:
            log.warning("No INT8 for the %s: the photos give it %d pictures, not %d", role, len(pictures), MIN_PICTURES)
            continue
        held_back = np.concatenate(pictures[::HELD_BACK_EVERY])
        del pictures[::HELD_BACK_EVERY]
        graph = bundle.folder / f"{role}.int8.onnx"
        onnx.save(to_int8(bundle.folder / model.entry.graphs["fp32"], pictures, SPARED), graph)

        outputs = OpenVinoEngine(graph, "int8").run(held_back), model.infer(held_back)
        found = agreement(*(in_order(each)[..., 4:] if each.ndim == 3 else each for each in outputs))
        if found >= LEAST_AGREEMENT:
            log.info("The %s agrees with FP32 by %.3f in INT8", role, found)
            yield role, graph.name
        else:
            log.warning("No INT8 for the %s: it agrees with FP32 by %.3f, under %.2f", role, found, LEAST_AGREEMENT)
            graph.unlink()


def _shown(role: str, paths: Sequence[Path], models: Models) -> Iterator[Picture]:
    for index in np.random.default_rng(0).permutation(len(paths)):
        try:
            picture = read_picture(paths[index])
        except PanthootError as error:
            log.warning("Skipped %s", error)
            continue
        if role == "detector" or (role == "face_detector" and models.face_detector.entry.whole_frame):
            yield picture
            continue
        (found,) = models.detector.detect([picture])
        animals = [box for kind, box, score in found if kind == "animal" and score >= models.detector.entry.start_score]
        if role == "face_embedder":
            faces = find_faces(picture, animals or [WHOLE_FRAME], [], models.face_detector)
            yield from (head_crop(picture, face.box, models.face_detector.entry) for face in faces[:1])
        elif animals and role == "species_embedder":
            yield body_crop(picture, animals[0])
        elif animals:
            box = animals[0].squared(picture.size, ZOOM) if role == "face_detector" else animals[0]
            yield cut(picture, box, max(picture.size))
