"""A bundle: a folder of ONNX graphs, their weights and the manifest that describes them."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Literal, Self

from pydantic import BaseModel, Field, ValidationError, model_validator

from panthoot_core.bundles.provenance import PictureSet
from panthoot_core.errors import PanthootError, summarise
from panthoot_core.species.taxonomy import Taxon
from panthoot_core.vision.boxes import Size

MANIFEST = "manifest.json"

TITLE_WORD = r"^[^\x00-\x1f]{1,100}$"

Precision = Literal["fp32", "fp16", "int8"]


class _Entry(BaseModel, frozen=True):
    pass


class HubFile(_Entry, frozen=True):
    repository: str
    revision: str
    filename: str
    spans: tuple[tuple[int, int], ...] | None = None
    """If given, the bundle's file is only these runs of bytes, joined."""


class FileEntry(_Entry, frozen=True):
    sha256: str = Field(pattern=r"^[0-9a-f]{64}$")
    size: int = Field(ge=0)
    hub: HubFile | None = None
    """Where to fetch a file that does not ship with the bundle."""
    on_demand: bool | None = None
    """The bundle is whole without it. It is fetched when first needed."""


class ModelEntry(_Entry, frozen=True):
    source: str
    """What it was exported from, in words."""
    licence: str
    graphs: dict[Precision, str]
    weights: tuple[str, ...]
    """The files that the graphs read."""
    size: Size
    max_stretch: float = Field(ge=1)
    """How far a picture's aspect ratio may change to fill the input; 1 only pads."""
    fingerprint: str
    """Names the FP32 graph with its weights. Embeddings are comparable only if theirs are equal."""
    reference: tuple[float, ...]
    """`reference_sample` of the source model's output for `reference_input`."""
    trained_on: tuple[PictureSet, ...] | None = None
    """What `panthoot train` showed it, with any run that it was continued from."""

    @property
    def files(self) -> tuple[str, ...]:
        return *self.graphs.values(), *self.weights

    @property
    def seen(self) -> dict[str, tuple[PictureSet, ...]]:
        """The pictures on record, by the field that names them."""
        return {use: sets for use, sets in self if use in ("trained_on", "calibrated_on") and sets}

    @model_validator(mode="after")
    def _runs_anywhere(self) -> Self:
        if "fp32" not in self.graphs:
            raise ValueError("a model needs an fp32 graph")
        return self


class DetectorEntry(ModelEntry, frozen=True):
    kinds: tuple[str, ...]
    start_score: float
    """A detection this good starts a track."""
    keep_score: float
    """A detection this good can continue one."""
    nms_iou: float | None = None
    """If set, plain suppression at this overlap, as the source model's own tools do. Otherwise guesses are merged."""


class FaceDetectorEntry(DetectorEntry, frozen=True):
    whole_frame: bool = False
    """It is shown the frame, in place of a zoom on each ape."""
    head: float = 1.2
    """The side of the embedder's crop, with the ears as in C-Tai, over that of a face's box."""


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
    known_above: float | None = None
    """Where the `fitted` matcher's threshold for `known` starts, before a gallery's own evidence moves it."""
    calibrated_on: tuple[PictureSet, ...] | None = None
    """The named faces that these were measured on."""


class ClassifierEntry(ModelEntry, frozen=True):
    taxa: tuple[Taxon, ...]
    """The graph gives a probability for each."""


class NamesEntry(_Entry, frozen=True):
    """How names get into the species embedder's space."""

    graph: str
    weights: tuple[str, ...]
    tokeniser: str
    tokens: int
    padding: int = 0
    """The token that fills a short prompt."""
    plain_words: bool = False
    """The text tower was trained on lower case without punctuation."""
    prompts: tuple[str, ...]
    names: tuple[str, ...]
    vectors: str
    """A NumPy file with the unit vector of each of `names`."""
    probes: dict[str, tuple[float, ...]] = {}
    """By genus, what is added to a name's logit: a weight for each dimension of the crop's vector, and then a bias."""

    @property
    def files(self) -> tuple[str, ...]:
        return self.graph, *self.weights, self.tokeniser, self.vectors


class Manifest(_Entry, frozen=True):
    format: Literal[1] = 1
    name: str = Field(pattern=TITLE_WORD)
    version: str = Field(pattern=TITLE_WORD)
    files: dict[str, FileEntry]
    detector: DetectorEntry
    face_detector: FaceDetectorEntry
    face_embedder: FaceEmbedderEntry
    species_embedder: EmbedderEntry
    species_names: NamesEntry
    species_classifier: ClassifierEntry | None = None

    @classmethod
    def parse(cls, content: bytes, where: object) -> Self:
        try:
            return cls.model_validate_json(content)
        except ValidationError as error:
            raise PanthootError(f"{where} is not a manifest that this version reads: {summarise(error)}") from error

    @property
    def title(self) -> str:
        return f"{self.name} {self.version}"

    @property
    def models(self) -> dict[str, ModelEntry]:
        return {role: entry for role, entry in self if isinstance(entry, ModelEntry)}

    @property
    def needed_files(self) -> dict[str, FileEntry]:
        return {name: entry for name, entry in self.files.items() if not entry.on_demand}

    def digest(self, *names: str) -> str:
        """Names these files together."""
        return hashlib.sha256("".join(self.files[name].sha256 for name in names).encode()).hexdigest()

    @model_validator(mode="after")
    def _uses_only_its_own_files(self) -> Self:
        for name in self.files:
            if PurePosixPath(name).is_absolute() or ".." in PurePosixPath(name).parts:
                raise ValueError(f"{name} lies outside the bundle")
        used = {*self.species_names.files, *(name for entry in self.models.values() for name in entry.files)}
        if unlisted := used - self.files.keys():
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
            return cls(folder, Manifest.parse(path.read_bytes(), path))
        except OSError as error:
            raise PanthootError(
                f"{folder} is not a bundle: cannot read {MANIFEST} ({error.strerror}). "
                "`panthoot models fetch DIR` makes one."
            ) from error

    @classmethod
    def open(cls, folder: Path) -> Self:
        """Read a bundle and check that it is whole: damaged weights would give wrong answers in silence."""
        bundle = cls.read(folder)
        if faulty := bundle.faulty_files():
            raise PanthootError(
                f"The bundle in {folder} has missing or damaged files: {', '.join(faulty)}. Copy it again."
            )
        return bundle

    @cached_property
    def id(self) -> str:
        return bundle_id((self.folder / MANIFEST).read_bytes())

    def faulty_files(self) -> list[str]:
        return [name for name, entry in self.manifest.needed_files.items() if not matches(self.folder / name, entry)]


def bundle_id(manifest: bytes) -> str:
    """A manifest holds every file's hash, so its own names the whole bundle."""
    return hashlib.sha256(manifest).hexdigest()


def describe_file(path: Path) -> FileEntry:
    with path.open("rb") as file:
        return FileEntry(sha256=hashlib.file_digest(file, "sha256").hexdigest(), size=path.stat().st_size)


def matches(path: Path, entry: FileEntry) -> bool:
    return path.is_file() and describe_file(path).sha256 == entry.sha256
