"""A bundle: a folder of ONNX graphs, their weights and the manifest that describes them."""

import hashlib
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Literal, Self

import numpy as np
from pydantic import BaseModel, Field, ValidationError, model_validator

from panthoot_core.boxes import Floats, Size
from panthoot_core.errors import PanthootError, summarise
from panthoot_core.pictures import Pixels
from panthoot_core.species.taxonomy import Taxon

MANIFEST = "manifest.json"

Precision = Literal["fp32", "fp16"]


class _Entry(BaseModel, frozen=True):
    pass


class HubFile(_Entry, frozen=True):
    repository: str
    revision: str
    filename: str


class FileEntry(_Entry, frozen=True):
    sha256: str
    size: int
    hub: HubFile | None = None
    """Where to fetch a file that does not ship with the bundle."""


class ModelEntry(_Entry, frozen=True):
    graphs: dict[Precision, str]
    size: Size
    max_stretch: float = Field(ge=1)
    """How far a picture's aspect ratio may change to fill the input; 1 only pads."""
    fingerprint: str
    """Names the FP32 graph with its weights. Embeddings are comparable only if theirs are equal."""
    reference: tuple[float, ...]
    """`reference_sample` of the source model's output for `reference_input`."""


class DetectorEntry(ModelEntry, frozen=True):
    kinds: tuple[str, ...]
    start_score: float
    """A detection this good starts a track."""
    keep_score: float
    """A detection this good can continue one."""


class EmbedderEntry(ModelEntry, frozen=True):
    dimensions: int


class FaceEmbedderEntry(EmbedderEntry, frozen=True):
    """Its cosines were measured on individuals that the embedder was not trained on."""

    different_below: float
    """Two crops of one track that are less alike than this are taken for two animals."""
    same_above: float
    """A face this alike to a confirmed one is named even by a gallery too small to calibrate."""
    group_above: float
    """Unknown faces that are on average more alike than this are offered as one individual."""


class ClassifierEntry(ModelEntry, frozen=True):
    taxa: tuple[Taxon, ...]
    """The graph gives a probability for each."""


class NamesEntry(_Entry, frozen=True):
    """How names get into the species embedder's space."""

    graph: str
    tokeniser: str
    tokens: int
    prompts: tuple[str, ...]
    names: tuple[str, ...]
    vectors: str
    """A NumPy file with the unit vector of each of `names`."""


class Manifest(_Entry, frozen=True):
    format: Literal[1] = 1
    name: str
    version: str
    licence: str
    files: dict[str, FileEntry]
    detector: DetectorEntry
    face_detector: DetectorEntry
    face_embedder: FaceEmbedderEntry
    species_embedder: EmbedderEntry
    species_names: NamesEntry
    species_classifier: ClassifierEntry | None = None

    @property
    def models(self) -> dict[str, ModelEntry]:
        return {role: entry for role, entry in self if isinstance(entry, ModelEntry)}

    @model_validator(mode="after")
    def _uses_only_its_own_files(self) -> Self:
        for name in self.files:
            if PurePosixPath(name).is_absolute() or ".." in PurePosixPath(name).parts:
                raise ValueError(f"{name} lies outside the bundle")
        names = self.species_names
        graphs = [name for model in self.models.values() for name in model.graphs.values()]
        if unlisted := {*graphs, names.graph, names.tokeniser, names.vectors} - self.files.keys():
            raise ValueError(f"{', '.join(sorted(unlisted))} must be listed under files")
        return self


@dataclass(frozen=True)
class Bundle:
    folder: Path
    manifest: Manifest

    @classmethod
    def read(cls, folder: Path) -> Self:
        """Read the manifest without looking at the other files."""
        path = folder / MANIFEST
        try:
            return cls(folder, Manifest.model_validate_json(path.read_bytes()))
        except OSError as error:
            raise PanthootError(
                f"{folder} is not a bundle: cannot read {MANIFEST} ({error.strerror}). "
                "`panthoot models fetch DIR` makes one."
            ) from error
        except ValidationError as error:
            raise PanthootError(f"{path} is not a manifest that this version reads: {summarise(error)}") from error

    @classmethod
    def open(cls, folder: Path) -> Self:
        """Read a bundle and check that it is whole: damaged weights would give wrong answers in silence."""
        bundle = cls.read(folder)
        if faulty := bundle.faulty_files():
            raise PanthootError(
                f"The bundle in {folder} has missing or damaged files: {', '.join(faulty)}. Copy it again."
            )
        return bundle

    def faulty_files(self) -> list[str]:
        return [name for name, entry in self.manifest.files.items() if not _matches(self.folder / name, entry)]


def describe_file(path: Path, hub: HubFile | None = None) -> FileEntry:
    with path.open("rb") as file:
        return FileEntry(sha256=hashlib.file_digest(file, "sha256").hexdigest(), size=path.stat().st_size, hub=hub)


def _matches(path: Path, entry: FileEntry) -> bool:
    return path.is_file() and describe_file(path, entry.hub) == entry


def reference_input(size: Size) -> Pixels:
    """A batch of one fixed picture of coloured waves, for comparing engines with the source model."""
    y, x, channel = np.indices((size[1], size[0], 3))
    return np.array([127.5 + 127 * np.sin(x / (9 + 4 * channel)) * np.cos(y / (23 - 5 * channel))], np.uint8)


def reference_sample(output: Floats) -> Floats:
    """Thirty-two evenly spaced values of an output."""
    return output.take(np.linspace(0, output.size - 1, 32, dtype=np.int64))
