"""The files from which graphs read their weights."""

import json
import shutil
import struct
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, Self

from huggingface_hub import hf_hub_download

from panthoot_core.bundles.manifest import HubFile


class SourceFile(NamedTuple):
    name: str
    """In the bundle."""
    path: Path
    hub: HubFile | None = None
    on_demand: bool | None = None

    @classmethod
    def from_hub(cls, name: str, source: HubFile) -> Self:
        return cls(name, weights_path(source), source)

    def only(self, wanted: Callable[[str], bool]) -> "SourceFile":
        """A hub's safetensors file cut down to these tensors, so that nobody fetches the others."""
        assert self.hub
        spans: list[tuple[int, int]] = []
        for start, stop in sorted((at.start, at.stop) for name, at in _tensors_in(self.path).items() if wanted(name)):
            spans.append((spans.pop()[0] if spans and spans[-1][1] == start else start, stop))
        return self._replace(hub=self.hub.model_copy(update={"spans": tuple(spans)}))

    def copy_into(self, folder: Path) -> None:
        if not (self.hub and self.hub.spans):
            shutil.copyfile(self.path, folder / self.name)
            return
        with self.path.open("rb") as whole, (folder / self.name).open("wb") as copy:
            for start, stop in self.hub.spans:
                whole.seek(start)
                copy.write(whole.read(stop - start))

    def tensors(self) -> dict[str, range]:
        """Where each lies in the bundle's copy."""
        whole = _tensors_in(self.path)
        if not (self.hub and self.hub.spans):
            return whole
        kept: dict[str, range] = {}
        copied = 0
        for start, stop in self.hub.spans:
            shift, copied = copied - start, copied + stop - start
            kept |= {n: range(at.start + shift, at.stop + shift) for n, at in whole.items() if start <= at.start < stop}
        return kept


def weights_path(source: HubFile) -> Path:
    return Path(hf_hub_download(source.repository, source.filename, revision=source.revision))


def _tensors_in(path: Path) -> dict[str, range]:
    """A safetensors file is its JSON header's length, the header, and the tensors' raw bytes."""
    with path.open("rb") as file:
        (length,) = struct.unpack("<Q", file.read(8))
        header = json.loads(file.read(length))
    header.pop("__metadata__", None)
    return {name: range(*(8 + length + offset for offset in entry["data_offsets"])) for name, entry in header.items()}
