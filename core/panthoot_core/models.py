"""A bundle's models, ready to take pictures. Each is compiled when first used, and threads may share it."""

import threading
from collections.abc import Sequence
from functools import cached_property, partial
from typing import Generic, TypeVar

import numpy as np

from panthoot_core.boxes import Box, Detection, Floats
from panthoot_core.bundle import Bundle, ClassifierEntry, DetectorEntry, EmbedderEntry, ModelEntry
from panthoot_core.engines import Arithmetic, Engine, load_engine
from panthoot_core.pictures import Picture, fit
from panthoot_core.species.names import name_vectors
from panthoot_core.species.site_list import SiteList
from panthoot_core.species.zero_shot import ZeroShot
from panthoot_core.suppression import suppress

MAX_BATCH = 8

Entry = TypeVar("Entry", bound=ModelEntry, covariant=True)
Embedding = TypeVar("Embedding", bound=EmbedderEntry, covariant=True)


class _Model(Generic[Entry]):
    def __init__(self, bundle: Bundle, entry: Entry, arithmetic: Arithmetic) -> None:
        self.entry = entry
        self._bundle = bundle
        self._arithmetic: Arithmetic = arithmetic
        self._lock = threading.Lock()

    @cached_property
    def engine(self) -> Engine:
        return load_engine(self._bundle, self.entry, self._arithmetic)

    def _run(self, pictures: Sequence[Picture]) -> list[tuple[Floats, Box]]:
        """Each picture's output, and where the picture lay in the input."""
        results: list[tuple[Floats, Box]] = []
        for start in range(0, len(pictures), MAX_BATCH):
            batch = [fit(p, self.entry.size, self.entry.max_stretch) for p in pictures[start : start + MAX_BATCH]]
            pixels, regions = zip(*batch, strict=True)
            with self._lock:
                results += zip(self.engine.run(np.stack(pixels)), regions, strict=True)
        return results


class Detector(_Model[DetectorEntry]):
    def detect(self, pictures: Sequence[Picture]) -> list[list[Detection]]:
        """Each picture's detections down to `keep_score`, best first."""
        found = []
        for guesses, region in self._run(pictures):
            guesses[:, :4] /= [region.width, region.height] * 2
            found.append(suppress(guesses, self.entry.kinds, self.entry.keep_score))
        return found


class Embedder(_Model[Embedding]):
    def embed(self, pictures: Sequence[Picture]) -> Floats:
        """One unit vector for each picture."""
        return np.array([vector for vector, _ in self._run(pictures)], np.float32).reshape(-1, self.entry.dimensions)


class Classifier(_Model[ClassifierEntry]):
    def classify(self, pictures: Sequence[Picture]) -> Floats:
        """For each picture, the probability of each of the entry's taxa."""
        return np.array([probabilities for probabilities, _ in self._run(pictures)], np.float32)


class Models:
    def __init__(self, bundle: Bundle, arithmetic: Arithmetic = "fastest", species_list: str | None = None) -> None:
        manifest = bundle.manifest
        self.name = f"{manifest.name} {manifest.version}"
        self.detector = Detector(bundle, manifest.detector, arithmetic)
        self.face_detector = Detector(bundle, manifest.face_detector, arithmetic)
        self.face_embedder = Embedder(bundle, manifest.face_embedder, arithmetic)
        self.species_embedder = Embedder(bundle, manifest.species_embedder, arithmetic)
        self.species_classifier = manifest.species_classifier and Classifier(
            bundle, manifest.species_classifier, arithmetic
        )
        self.site = SiteList.named(species_list)
        self._bundle = bundle

    @cached_property
    def zero_shot(self) -> ZeroShot:
        return ZeroShot(self.site, partial(name_vectors, self._bundle))

    def compile(self) -> str:
        """Compile every model now instead of on first use, and say what runs them."""
        models = self.detector, self.face_detector, self.face_embedder, self.species_embedder, self.species_classifier
        _ = self.zero_shot
        return ", ".join(sorted({model.engine.description for model in models if model}))
