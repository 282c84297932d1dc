"""Settings from keywords, and models that are loaded once."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from panthoot_core.inference.models import Models
from panthoot_core.inference.selection import Selection
from panthoot_core.settings import Settings, load_settings
from panthoot_core.species.site_list import SiteList

KEPT_SELECTIONS = 2
"""Enough to compare two bundles. Each holds its models in memory."""

_NOT_OF_MODELS = {"looks", "longest_clip_minutes", "matcher", "sample_seconds", "species_method", "species_precision"}


def settings_of(keywords: Mapping[str, Any]) -> Settings:
    """Keywords take the place of a command's options. `config` names the TOML file."""
    given: dict[str, Any] = {
        name: os.fspath(value) if isinstance(value, os.PathLike) else value for name, value in keywords.items()
    }
    return load_settings(**given)


def models_for(settings: Settings) -> Models:
    choice = _Choice(settings.model_dump_json(exclude=_NOT_OF_MODELS), SiteList.named(settings.species_list), settings)
    return _selection(choice).current()


@dataclass(frozen=True)
class _Choice:
    deciding: str
    site: SiteList
    """Its file may have been edited since the last call."""
    settings: Settings = field(compare=False)


@lru_cache(KEPT_SELECTIONS)
def _selection(choice: _Choice) -> Selection:
    return Selection(choice.settings)
