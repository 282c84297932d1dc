"""Scenes of coloured rectangles, and stand-ins for the models that see them.

They let a test decide exactly who is where. Tests with the real models use the `models` fixture.
"""

from types import SimpleNamespace

import av
import numpy as np
from PIL import Image, ImageDraw

from panthoot_core.inference.installed_bundles import InstalledBundles
from panthoot_core.species.site_list import SiteList
from panthoot_core.species.taxonomy import HUMAN, Taxon
from panthoot_core.species.zero_shot import ZeroShot
from panthoot_core.vision.boxes import Box, Detection

SIZE = (640, 360)

COLOURS = {
    "ape": (200, 0, 0),
    "other ape": (200, 200, 0),
    "deer": (0, 200, 0),
    "person": (200, 0, 200),
    "face": (0, 0, 200),
    "other face": (0, 200, 200),
}
NAMES = list(COLOURS)
TAXA = {
    "ape": Taxon(name="chimpanzee", lineage=("mammalia", "primates", "hominidae", "pan", "troglodytes")),
    "deer": Taxon(name="deer", lineage=("mammalia", "artiodactyla", "cervidae")),
}


def paint(*things, size=SIZE):
    """Each thing is a name of COLOURS and a box; later ones cover earlier ones."""
    picture = Image.new("RGB", size, (100, 100, 100))
    for name, box in things:
        ImageDraw.Draw(picture).rectangle(Box(*box).corners(size), COLOURS[name])
    return picture


def write_clip(path, pictures, rate=4, codec="h264", pixel_format="yuv420p", rotation=0, **tags):
    with av.open(str(path), "w") as container:
        container.metadata.update(tags)
        stream = container.add_stream(codec, rate=rate)
        stream.cctx.pix_fmt = pixel_format
        if rotation:
            stream.set_display_rotation(rotation)
        for number, picture in enumerate(pictures):
            if number == 0:
                stream.cctx.width, stream.cctx.height = picture.size
            container.mux(stream.encode(av.VideoFrame.from_image(picture)))
        container.mux(stream.encode())
    return path


def _mask(picture, name):
    return np.abs(np.asarray(picture, np.int16) - COLOURS[name]).max(axis=2) < 12


class PaintDetector:
    def __init__(self, kinds):
        self._kinds = kinds
        self.entry = SimpleNamespace(
            kinds=(*{*kinds.values()},), start_score=0.4, keep_score=0.2, size=(224, 224), whole_frame=False, head=1.2
        )

    def detect(self, pictures):
        return [[found for name in self._kinds for found in self._find(picture, name)] for picture in pictures]

    def detect_with_peak(self, picture):
        (found,) = self.detect([picture])
        return found, max([0.0, *(each.score for each in found)])

    def _find(self, picture, name):
        if (mask := _mask(picture, name)).sum() > 30:
            box = Image.fromarray(mask).getbbox()
            left, top, right, bottom = (np.array(box) / (picture.size * 2)).tolist()
            yield Detection(self._kinds[name], Box(left, top, right - left, bottom - top), 0.9)


class PaintEmbedder:
    """One dimension for each group of colours; the vector points along the one that covers the most."""

    def __init__(self, groups, fingerprint):
        self._groups = groups
        self.entry = SimpleNamespace(
            fingerprint=fingerprint,
            dimensions=len(groups),
            different_below=0.3,
            same_above=0.9,
            group_above=0.7,
            known_above=None,
        )

    def embed(self, pictures):
        areas = [[sum(_mask(p, name).sum() for name in group) for group in self._groups] for p in pictures]
        return np.eye(len(self._groups), dtype=np.float32)[[np.argmax(row) for row in areas]]


def face_embedder(fingerprint="faces-1", *more):
    return PaintEmbedder([["face"], ["other face"], *more], fingerprint)


def painted_selection(settings):
    models = painted_models()
    return SimpleNamespace(
        current=lambda: models, installed_bundles=InstalledBundles(settings), test=print, problems=[]
    )


def painted_models():
    site = SiteList(tuple(TAXA.values()))
    return SimpleNamespace(
        name="painted 1",
        bundle=SimpleNamespace(id="painted"),
        detector=PaintDetector({"ape": "animal", "other ape": "animal", "deer": "animal", "person": "person"}),
        face_detector=PaintDetector({"face": "face", "other face": "face"}),
        face_embedder=face_embedder(),
        species_embedder=PaintEmbedder([["ape", "other ape"], ["deer"], ["person"]], "species-1"),
        species_classifier=None,
        backend=SimpleNamespace(gpu=None),
        compile=lambda: "paint",
        site=site,
        zero_shot=ZeroShot(
            site, lambda names: np.equal.outer(names, ["chimpanzee", "deer", HUMAN.name]).astype(np.float32), {}
        ),
    )
