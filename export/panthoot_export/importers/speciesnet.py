"""SpeciesNet's crop classifier, from the folder or archive that Kaggle serves."""

import tarfile
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from pydantic import BaseModel, ValidationError
from torch import Tensor, nn

from panthoot_core.errors import PanthootError, summarise
from panthoot_core.species.taxonomy import taxon_of
from panthoot_core.vision.boxes import Size
from panthoot_export.graphs.tracing import trace_by_running
from panthoot_export.importers import existing
from panthoot_export.source import ANY_STRETCH, Source

LICENCE = "Apache-2.0"
SIZE = (480, 480)


class _Info(BaseModel):
    version: str
    type: str
    classifier: str
    classifier_labels: str


class _Classifier(nn.Module):
    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, pixels: Tensor) -> Tensor:
        """The network was converted from TensorFlow: it takes channels last, from 0 to 1, and gives logits."""
        return torch.softmax(self.network(pixels.float() / 255), dim=1)


def species_classifier(named: str, _size: Size | None) -> Source:
    if (path := existing(named)).is_dir():
        return _read(path)
    with TemporaryDirectory() as folder:
        try:
            with tarfile.open(path) as archive:
                archive.extractall(folder, filter="data")
        except (tarfile.TarError, EOFError) as error:
            raise PanthootError(
                f"{path} is not SpeciesNet's archive. Name that, or the folder with its info.json."
            ) from error
        return _read(Path(folder))


def _read(folder: Path) -> Source:
    try:
        info = _Info.model_validate_json((folder / "info.json").read_bytes())
    except (ValidationError, FileNotFoundError) as error:
        cause = summarise(error) if isinstance(error, ValidationError) else "there is none"
        raise PanthootError(f"SpeciesNet's files need their info.json: {cause}.") from error
    if info.type != "always_crop":
        raise PanthootError(
            f"SpeciesNet {info.version} classifies whole photos. Use an 'a' version, which takes crops."
        )
    if outside := [name for name in (info.classifier, info.classifier_labels) if Path(name).name != name]:
        raise PanthootError(f"SpeciesNet's info.json names {outside[0]}, which is not beside it.")
    try:
        taxa = tuple(map(taxon_of, (folder / info.classifier_labels).read_text(encoding="utf-8-sig").splitlines()))
    except ValueError as error:
        raise PanthootError(f"{info.classifier_labels}: {error}") from error

    import onnx2torch  # noqa: F401  (the pickle is made of its classes; importing it here gives the clearer error)

    try:
        # A whole pickled module, which can run any code; the user has named the folder that it is in.
        module = _Classifier(torch.load(folder / info.classifier, "cpu", weights_only=False)).eval()
        classes = module(torch.zeros(1, SIZE[1], SIZE[0], 3, dtype=torch.uint8)).shape[1]
    except Exception as error:  # unpickling can raise anything
        raise PanthootError(f"{info.classifier} is not SpeciesNet's PyTorch classifier: {error}") from error
    if classes != len(taxa):
        raise PanthootError(f"{info.classifier} has {classes} classes, but {info.classifier_labels} has {len(taxa)}.")
    fields = {"max_stretch": ANY_STRETCH, "taxa": taxa}
    return Source(module, SIZE, f"SpeciesNet {info.version}", LICENCE, fields, tracer=trace_by_running)
