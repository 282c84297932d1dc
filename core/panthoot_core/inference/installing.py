"""Changing which bundle this machine uses."""

from pathlib import Path

from panthoot_core.bundles.manifest import Bundle
from panthoot_core.bundles.starter import install_starter, is_starter
from panthoot_core.engines.prebuilt import copy_prebuilt
from panthoot_core.inference.selection import Selection
from panthoot_core.settings import Settings


def install_folder(folder: Path, settings: Settings) -> Bundle:
    """A copy of the starter fills the starter's own folder, and is installed only if another bundle ever was."""
    source, selection = Bundle.read(folder), Selection(settings)
    if starter := is_starter(source, settings.species_model):
        copy_prebuilt(folder, install_starter(settings.starter_folder, folder, settings.species_model).folder)
    if not starter or selection.installed_bundles.state().history:
        selection.installed_bundles.install(source, selection.test)
    return source


def roll_back(settings: Settings) -> Bundle:
    """Gives the bundle that is then used, but for the `bundle` setting."""
    selection = Selection(settings.model_copy(update={"bundle": None}))
    selection.installed_bundles.roll_back()
    return selection.current().bundle
