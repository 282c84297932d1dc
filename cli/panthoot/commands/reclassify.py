"""`panthoot reclassify`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from panthoot.commands.common import BundleFolder, Config, Data, Json, load_models, load_settings, print_counts


class Method(StrEnum):
    NEIGHBOURS = "neighbours"
    PAPER = "paper"


def reclassify(
    predictions: Annotated[Path, typer.Argument(help="SpeciesNet's predictions, as JSON.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="Where to write them, refined.", dir_okay=False)],
    method: Annotated[Method | None, typer.Option(help="paper is the published baseline.")] = None,
    precision: Annotated[float | None, typer.Option(help="How often a refined label is to be right (0.95).")] = None,
    photos: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="What the paths are relative to; by default, the file's folder or this one."),
    ] = None,
    as_json: Json = False,
    data: Data = None,
    bundle: BundleFolder = None,
    config: Config = None,
) -> None:
    """Turn SpeciesNet's coarse labels, such as "animal" and "mammal", into species."""
    from panthoot_cloud.reclassification.crop_cache import CropCache
    from panthoot_cloud.reclassification.files import reclassify_file
    from panthoot_cloud.reclassification.speciesnet import Predictions

    settings = load_settings(
        config, data=data, bundle=bundle, species_method=method and method.value, species_precision=precision
    )
    read, roots = Predictions.read(predictions), [photos] if photos else [predictions.parent, Path()]
    with CropCache(settings.private_data() / "crop-vectors.db", load_models(settings).species_embedder) as cache:
        counts = reclassify_file(read, roots, cache, settings.species_method, settings.species_precision)
    read.write(out)
    print_counts(counts, as_json)
