"""`panthoot identify`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

import panthoot
from panthoot.commands.common import BundleFolder, Config, Crops, Json, new_table, print_table, say


class Matcher(StrEnum):
    FITTED = "fitted"
    KNN = "knn"


def identify(
    photos: Annotated[list[Path], typer.Argument(help="Photos, or folders of them.", readable=False)],
    gallery: Annotated[Path, typer.Option(metavar="DIR", help="Named photos, as DIR/<individual>/*.jpg.")],
    crops: Crops = False,
    as_json: Json = False,
    matcher: Annotated[Matcher | None, typer.Option(help="knn is the plain baseline.")] = None,
    bundle: BundleFolder = None,
    config: Config = None,
) -> None:
    """Say which individual of a gallery each photo shows, if any."""
    answers = panthoot.identify_each(
        photos, gallery, crops=crops, matcher=matcher and matcher.value, bundle=bundle, config=config
    )
    table = new_table("photo", "decision", "candidates")
    for answer in answers:
        if as_json:
            say(answer.to_json())
        else:
            best = ", ".join(f"{each.individual} {each.score:.2f}" for each in answer.candidates[:3])
            table.add_row(answer.path, answer.decision, answer.error or best)
    if not as_json:
        print_table(table)
