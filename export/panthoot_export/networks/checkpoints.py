"""A small trained module as one safetensors file, with its settings in the header."""

from collections.abc import Callable
from pathlib import Path

from pydantic import BaseModel, ValidationError
from pydantic_core import to_json
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save
from torch import nn

from panthoot_core.bundles.manifest import Bundle, describe_file
from panthoot_core.bundles.provenance import PictureSet
from panthoot_core.bundles.starter import PACKAGED
from panthoot_core.durable import write_whole
from panthoot_core.errors import PanthootError
from panthoot_export.source import UNSTATED, load_strictly


class History(BaseModel, frozen=True):
    """What a checkpoint passes on to a bundle, and to any model that is continued from it."""

    licence: str = UNSTATED
    trained_on: tuple[PictureSet, ...] = ()
    remark: str = ""
    """Such as how far a run had come."""
    collapsed: bool = False
    """It gave one vector for all of its training faces."""

    def continued(self, *sets: PictureSet) -> "History":
        return History(licence=self.licence, trained_on=tuple(dict.fromkeys((*self.trained_on, *sets))))


class _Header(BaseModel):
    history: History = History()


def save_checkpoint(module: nn.Module, settings: BaseModel, path: Path, history: History | None = None) -> None:
    """A reader never meets half a file."""
    weights = {name: tensor.cpu().contiguous() for name, tensor in module.state_dict().items()}
    header = settings.model_dump() | ({"history": history} if history else {})
    write_whole(path, save(weights, {"panthoot": to_json(header).decode()}))


def history_in(path: Path) -> History:
    """The starter's own files, wherever they lie, have the licence that its manifest gives them."""
    history = _Header.model_validate_json(settings_in(path) or "{}").history
    starter, content = Bundle.read(PACKAGED).manifest, describe_file(path).sha256
    for entry in starter.models.values():
        if content in (starter.files[name].sha256 for name in entry.weights):
            return history.model_copy(update={"licence": entry.licence})
    return history


def settings_in(path: Path) -> str:
    """As JSON; empty if it is no checkpoint of this project."""
    try:
        with safe_open(path, "pt") as file:
            return str((file.metadata() or {}).get("panthoot", ""))
    except SafetensorError:
        return ""


def load_checkpoint[Settings: BaseModel, Module: nn.Module](
    path: Path, kind: type[Settings], build: Callable[[Settings], Module], command: str
) -> tuple[Module, Settings]:
    """`command` is the one that writes such files, for the error."""
    try:
        settings = kind.model_validate_json(settings_in(path))
        module = build(settings)
        load_strictly(module, load_file(path), path)
    except (SafetensorError, ValidationError) as error:
        raise PanthootError(f"{path} was not saved by `panthoot {command}`: {error}") from error
    return module.eval(), settings
