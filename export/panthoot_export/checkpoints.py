"""A small trained module as one safetensors file, with its settings in the header."""

from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save
from torch import nn

from panthoot_core.errors import PanthootError
from panthoot_export.source import load_strictly

Module = TypeVar("Module", bound=nn.Module)
Settings = TypeVar("Settings", bound=BaseModel)


def save_checkpoint(module: nn.Module, settings: BaseModel, path: Path) -> None:
    weights = {name: tensor.cpu().contiguous() for name, tensor in module.state_dict().items()}
    path.write_bytes(save(weights, {"panthoot": settings.model_dump_json()}))


def settings_in(path: Path) -> str:
    """As JSON; empty if it is no checkpoint of this project."""
    try:
        with safe_open(path, "pt") as file:
            return str((file.metadata() or {}).get("panthoot", ""))
    except SafetensorError:
        return ""


def load_checkpoint(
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
