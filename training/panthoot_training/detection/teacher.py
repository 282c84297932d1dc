"""Pre-labelling: a large, slow detector proposes the boxes that a person then corrects."""

import logging
import math
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
from transformers import DetrForObjectDetection

from panthoot_core.bundles.manifest import FaceDetectorEntry
from panthoot_core.errors import PanthootError
from panthoot_core.inference.faces import find_faces
from panthoot_core.inference.models import Detector
from panthoot_core.media import read_picture
from panthoot_core.media.files import PHOTO_SUFFIXES, expand
from panthoot_core.runtime.progress import progress
from panthoot_core.vision.boxes import Detection
from panthoot_core.vision.pictures import Picture
from panthoot_core.vision.suppression import suppress
from panthoot_export.networks.backbones import IMAGENET, Normalise
from panthoot_training.detection.labels import write_labels
from panthoot_training.detection.photos import IGNORE, KINDS, LabelledPhoto

log = logging.getLogger(__name__)

DETR = "facebook/detr-resnet-50"
DETR_REVISION = "1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b"
DETR_PIXELS = 720 * 450

COCO_CLASSES = {
    "animal": ("bird", "cat", "dog", "horse", "sheep", "cow", "elephant", "bear", "zebra", "giraffe"),
    "person": ("person",),
    "vehicle": ("bicycle", "car", "motorcycle", "bus", "truck"),
}
"""DETR spreads a species that it never saw over those that it knows, so each kind sums their probabilities."""

SURE_SCORE = 0.8
DOUBTFUL_SCORE = 0.4
"""Boxes between the two are often wrong, so they are marked to be ignored until someone looks."""


class Detr:
    def __init__(self) -> None:
        self._model = DetrForObjectDetection.from_pretrained(DETR, revision=DETR_REVISION).eval()
        self._normalise = Normalise(*IMAGENET)
        self._classes = [[self._model.config.label2id[name] for name in COCO_CLASSES[kind]] for kind in KINDS]

    @torch.inference_mode()
    def __call__(self, picture: Picture) -> list[Detection]:
        scale = math.sqrt(DETR_PIXELS / (picture.width * picture.height))
        pixels = np.array(picture.resize((round(picture.width * scale), round(picture.height * scale))))
        output = self._model(self._normalise(torch.from_numpy(pixels)[None]))
        probabilities, (centres, sizes) = (output.logits[0].softmax(dim=1), output.pred_boxes[0].split(2, dim=1))
        scores = [probabilities[:, classes].sum(dim=1, keepdim=True) for classes in self._classes]
        return suppress(torch.cat([centres - sizes / 2, sizes, *scores], dim=1).numpy(), KINDS, DOUBTFUL_SCORE)


def prelabel_folder(folder: Path, out: Path, face_detector: Detector[FaceDetectorEntry] | None) -> None:
    if out.exists():
        raise PanthootError(f"{out} exists, and may hold corrections. Choose another --out.")
    paths = expand([folder], PHOTO_SUFFIXES)
    out.parent.mkdir(parents=True, exist_ok=True)
    write_labels(prelabel(paths, face_detector), out, out.parent)


def prelabel(paths: Sequence[Path], face_detector: Detector[FaceDetectorEntry] | None) -> Iterator[LabelledPhoto]:
    """With a face detector, faces are proposed too, within the teacher's animals."""
    teacher = Detr()
    for path in progress(paths, "Pre-labelling"):
        try:
            picture = read_picture(path)
        except PanthootError as error:
            log.warning("Skipped %s", error)
            continue
        labels = [found if found.score >= SURE_SCORE else found._replace(kind=IGNORE) for found in teacher(picture)]
        if face_detector:
            faces = find_faces(picture, [box for kind, box, _ in labels if kind == "animal"], [], face_detector)
            labels += [face for face in faces if face.score >= face_detector.entry.start_score]
        yield LabelledPhoto(path, tuple(labels))
