"""A bundle's models, ready to take pictures. Each is compiled when first used, and threads may share it."""

import threading
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property, partial
from typing import Final

import numpy as np

from panthoot_core.bundles.manifest import Bundle, ClassifierEntry, DetectorEntry, EmbedderEntry, ModelEntry
from panthoot_core.engines import Engine, GpuError
from panthoot_core.engines.backend import Backend
from panthoot_core.inference.name_vectors import name_vectors
from panthoot_core.species.site_list import SiteList
from panthoot_core.species.zero_shot import ZeroShot
from panthoot_core.vision.boxes import Box, Detection, Floats
from panthoot_core.vision.pictures import Picture, Pixels, fit
from panthoot_core.vision.suppression import plain_suppress, suppress

PICTURES_PER_RUN = 32
"""It bounds memory. An engine cuts these into its own batches."""


class Model[Entry: ModelEntry]:
    def __init__(self, bundle: Bundle, entry: Entry, backend: Backend) -> None:
        self.entry: Final = entry
        self._bundle = bundle
        self._backend = backend
        self._lock = threading.Lock()

    @cached_property
    def engine(self) -> Engine:
        return self._backend.load(self._bundle, self.entry)

    def infer(self, pixels: Pixels) -> Floats:
        """A GPU that fails at work hands over to the CPU: the file in hand is not to blame."""
        with self._lock:
            try:
                return self.engine.run(pixels)
            except GpuError as error:
                self._backend.complain(error)
                self.engine = self._backend.load_on_cpu(self._bundle, self.entry)
                return self.engine.run(pixels)

    def _run(self, pictures: Sequence[Picture]) -> list[tuple[Floats, Box]]:
        """Each picture's output, and where the picture lay in the input."""
        results: list[tuple[Floats, Box]] = []
        for start in range(0, len(pictures), PICTURES_PER_RUN):
            some = pictures[start : start + PICTURES_PER_RUN]
            pixels, regions = zip(*(fit(each, self.entry.size, self.entry.max_stretch) for each in some), strict=True)
            results += zip(self.infer(np.stack(pixels)), regions, strict=True)
        return results


class Detector[Detecting: DetectorEntry](Model[Detecting]):
    def detect(self, pictures: Sequence[Picture]) -> list[list[Detection]]:
        """Each picture's detections down to `keep_score`, best first."""
        return [self._detections(*each) for each in self._run(pictures)]

    def detect_with_peak(self, picture: Picture) -> tuple[list[Detection], float]:
        """With the best score anywhere in the picture, however far below `keep_score`."""
        ((guesses, region),) = self._run([picture])
        return self._detections(guesses, region), float(guesses[:, 4:].max(initial=0.0))

    def _detections(self, guesses: Floats, region: Box) -> list[Detection]:
        entry = self.entry
        guesses[:, :4] /= [region.width, region.height] * 2
        if entry.nms_iou is None:
            return suppress(guesses, entry.kinds, entry.keep_score)
        return plain_suppress(guesses, entry.kinds, entry.keep_score, entry.nms_iou)


class Embedder[Embedding: EmbedderEntry](Model[Embedding]):
    def embed(self, pictures: Sequence[Picture]) -> Floats:
        """One unit vector for each picture."""
        return np.array([vector for vector, _ in self._run(pictures)], np.float32).reshape(-1, self.entry.dimensions)


class Classifier(Model[ClassifierEntry]):
    def classify(self, pictures: Sequence[Picture]) -> Floats:
        """For each picture, the probability of each of the entry's taxa."""
        return np.array([probabilities for probabilities, _ in self._run(pictures)], np.float32)


class Models:
    def __init__(self, bundle: Bundle, backend: Backend | None = None, species_list: str | None = None) -> None:
        manifest, backend = bundle.manifest, backend or Backend()
        self.bundle, self.backend, self.name = bundle, backend, manifest.title
        self.detector = Detector(bundle, manifest.detector, backend)
        self.face_detector = Detector(bundle, manifest.face_detector, backend)
        self.face_embedder = Embedder(bundle, manifest.face_embedder, backend)
        self.species_embedder = Embedder(bundle, manifest.species_embedder, backend)
        classifier = manifest.species_classifier
        self.species_classifier = Classifier(bundle, classifier, backend) if classifier else None
        self.site = SiteList.named(species_list)

    @property
    def by_role(self) -> dict[str, Model[ModelEntry]]:
        return {role: getattr(self, role) for role in self.bundle.manifest.models}

    @cached_property
    def zero_shot(self) -> ZeroShot:
        vectors_of = partial(name_vectors, self.bundle, self.backend.cache)
        return ZeroShot(self.site, vectors_of, self.bundle.manifest.species_names.probes)

    def compile(self) -> str:
        """Compile every model now instead of on first use, and say what runs them."""
        precisions = defaultdict(set)
        for model in self.by_role.values():
            precisions[model.engine.device].add(model.engine.precision)
        _ = self.zero_shot
        return "; ".join(f"{device}, {' and '.join(sorted(each))}" for device, each in precisions.items())
