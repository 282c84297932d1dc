"""A bundle's models, ready to take pictures. Each is compiled when first used, and threads may share it."""

import threading
from collections.abc import Sequence
from functools import cached_property
from typing import Generic, TypeVar

import numpy as np

from panthoot_core.boxes import Box, Detection, Floats
from panthoot_core.bundle import Bundle, DetectorEntry, EmbedderEntry, ModelEntry
from panthoot_core.engines import Arithmetic, Engine, load_engine
from panthoot_core.pictures import Picture, fit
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


class Models:
    def __init__(self, bundle: Bundle, arithmetic: Arithmetic = "fastest") -> None:
        manifest = bundle.manifest
        self.name = f"{manifest.name} {manifest.version}"
        self.detector = Detector(bundle, manifest.detector, arithmetic)
        self.face_detector = Detector(bundle, manifest.face_detector, arithmetic)
        self.face_embedder = Embedder(bundle, manifest.face_embedder, arithmetic)
        self.species_embedder = Embedder(bundle, manifest.species_embedder, arithmetic)
        self.taxa = manifest.species.taxa
        self.taxon_vectors: Floats = np.load(bundle.folder / manifest.species.vectors).astype(np.float32)

    def compile(self) -> str:
        """Compile every model now instead of on first use, and say what runs them."""
        models = self.detector, self.face_detector, self.face_embedder, self.species_embedder
        return ", ".join(sorted({model.engine.description for model in models}))
