"""`panthoot models ...`."""

from pathlib import Path
from typing import Annotated

import typer

from panthoot.common import Config, group, load_settings, say

app = group("Fetch and install bundles of models.")


@app.command()
def fetch(
    folder: Annotated[Path | None, typer.Argument(help="By default, where this machine keeps it.")] = None,
    config: Config = None,
) -> None:
    """Download the starter bundle, for this machine or to carry to one without a network."""
    from panthoot_core.starter import install_starter

    settings = load_settings(config)
    bundle = install_starter(folder or settings.starter_folder, species_model=settings.species_model)
    say(f"The starter bundle is in {bundle.folder}")


@app.command()
def install(
    folder: Annotated[Path, typer.Argument(help="Made by `panthoot models fetch`.", exists=True, file_okay=False)],
    config: Config = None,
) -> None:
    """Install the starter bundle from a folder that was carried here."""
    from panthoot_core.starter import install_starter

    settings = load_settings(config)
    bundle = install_starter(settings.starter_folder, folder, settings.species_model)
    say(f"The starter bundle is in {bundle.folder}")
