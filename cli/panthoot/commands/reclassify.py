"""`panthoot reclassify`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

import panthoot
from panthoot.commands.common import BundleFolder, Config, Data, Json, print_counts


class Method(StrEnum):
    NEIGHBOURS = "neighbours"
    PAPER = "paper"


def reclassify(
    predictions: Annotated[Path, typer.Argument(help="SpeciesNet's predictions, in its format or MegaDetector's.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="Where to write them, refined.", dir_okay=False)],
    method: Annotated[Method | None, typer.Option(help="paper is the published baseline.")] = None,
    precision: Annotated[float | None, typer.Option(help="How often a refined label is to be right (0.95).")] = None,
    photos: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Holds the photos, if the file's paths are another machine's."),
    ] = None,
    as_json: Json = False,
    data: Data = None,
    bundle: BundleFolder = None,
    config: Config = None,
) -> None:
    """Turn SpeciesNet's coarse labels, such as "animal" and "mammal", into species."""
    counts = panthoot.reclassify(
        predictions,
        out,
        method=method and method.value,
        precision=precision,
        photos=photos,
        data=data,
        bundle=bundle,
        config=config,
    )
    print_counts(counts, as_json)
