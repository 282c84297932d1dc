"""`panthoot identify`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from panthoot.commands.common import (
    BundleFolder,
    Config,
    Crops,
    Json,
    load_models,
    load_settings,
    new_table,
    print_json,
    print_table,
)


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
    from panthoot_cloud.individuals.folder import NamedFaces
    from panthoot_cloud.individuals.portraits import NoPortraitError, read_portrait
    from panthoot_cloud.matching.gallery import Gallery, Query
    from panthoot_core.media.files import PHOTO_SUFFIXES, expand, printable
    from panthoot_core.runtime.progress import progress

    settings = load_settings(config, bundle=bundle, matcher=matcher and matcher.value)
    files, models = expand(photos, PHOTO_SUFFIXES), load_models(settings)
    named = NamedFaces.read(gallery, models, are_crops=crops)
    fitted = Gallery(named.enrolled(), settings.matcher, models.face_embedder.entry)
    table = new_table("photo", "decision", "candidates")
    for path in progress(files, "Identifying"):
        record: dict[str, Any] = {"path": printable(path), "decision": "unsure", "candidates": [], "error": None}
        try:
            portrait = read_portrait(path, models, is_crop=crops)
            record["decision"], candidates, _ = fitted.match(Query(portrait.vector, portrait.pixels))
            record["candidates"] = [{"individual": named.names[number], "score": score} for number, score in candidates]
        except NoPortraitError as error:
            record["error"] = str(error)
        if as_json:
            print_json(record)
        else:
            best = ", ".join(f"{each['individual']} {each['score']:.2f}" for each in record["candidates"][:3])
            table.add_row(record["path"], record["decision"], record["error"] or best)
    if not as_json:
        print_table(table)
