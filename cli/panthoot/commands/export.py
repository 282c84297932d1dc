"""`panthoot export ...`."""

import re
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from panthoot.commands.common import Config, Json, OutFolder, group, load_models, load_settings, print_json, say

app = group("Turn trained models into a bundle, and a bundle into TensorRT engines.")

Int8 = Annotated[
    Path | None,
    typer.Option(metavar="PHOTOS", exists=True, help="Add INT8 graphs, calibrated on these photos of your site."),
]
NamedFaces = Annotated[
    Path | None,
    typer.Option(
        metavar="DIR", exists=True, help="Head crops, as DIR/<individual>/*.jpg, to measure a face embedder's cosines."
    ),
]


class Precision(StrEnum):
    FP16 = "fp16"
    FP32 = "fp32"
    INT8 = "int8"


def _model(forms: str) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(metavar="MODEL", help=forms)
    return option


@app.command()
def bundle(
    out: OutFolder,
    name: Annotated[str, typer.Option(help="The bundle's name, which HQ records with every label.")],
    version: Annotated[str | None, typer.Option(help="By default, a hash of its files.")] = None,
    detector: Annotated[str | None, _model("From `train detector`, or ultralytics:FILE.")] = None,
    face_detector: Annotated[str | None, _model("From `train detector`, chimpufe:FILE or ultralytics:FILE.")] = None,
    face_embedder: Annotated[str | None, _model("From `train`, chimpufe:FILE, timm:NAME or open_clip:NAME.")] = None,
    species_embedder: Annotated[str | None, _model("open_clip:NAME.")] = None,
    species_classifier: Annotated[str | None, _model("speciesnet:FOLDER.")] = None,
    size: Annotated[str | None, typer.Option(metavar="WxH", help="The input of the detector that is given.")] = None,
    int8: Int8 = None,
    named_faces: NamedFaces = None,
    base: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The bundle with the other models; by default, the one in use.")
    ] = None,
    config: Config = None,
) -> None:
    """Export a whole bundle, checking each new graph against its source model."""
    given = {
        "detector": detector,
        "face_detector": face_detector,
        "face_embedder": face_embedder,
        "species_embedder": species_embedder,
        "species_classifier": species_classifier,
    }
    named = {role: model for role, model in given.items() if model}
    sides = re.fullmatch(r"([1-9]\d{1,3})\s*x\s*([1-9]\d{1,3})", (size or "").strip().lower())
    if size and not (sides and bool(detector) != bool(face_detector)):
        raise typer.BadParameter("it looks like 960x544, and goes with exactly one detector", param_hint="--size")
    if not named and not int8:
        raise typer.BadParameter("give a model to export, such as --detector, or --int8")
    if named_faces and not face_embedder:
        raise typer.BadParameter("it goes with a face embedder", param_hint="--named-faces")
    from panthoot_training.bundling import export_models

    others = load_models(load_settings(config, bundle=base)).bundle
    export_models(out, named, others, name, version, sides and (int(sides[1]), int(sides[2])), int8, named_faces)
    say(f"Wrote the bundle. Try it with --bundle {out}, and use it with `panthoot models install {out}`.")


@app.command()
def engine(
    folder: Annotated[Path, typer.Argument(metavar="BUNDLE", help="A bundle's folder, which gets the engines.")],
    precisions: Annotated[
        list[Precision] | None, typer.Option("--precision", help="Repeat for more. By default fp16, as stations use.")
    ] = None,
    as_json: Json = False,
    config: Config = None,
) -> None:
    """Build a bundle's TensorRT engines ahead of time: for this machine's GPU, or without one by TensorRT-RTX."""
    from panthoot_core.bundles.manifest import Bundle
    from panthoot_core.engines.backend import Backend
    from panthoot_core.engines.prebuilt import build_ahead

    wanted = precisions or [Precision.FP16]
    for built in build_ahead(Bundle.open(folder), wanted, Backend(device=load_settings(config).device).gpu):
        size = built.file.stat().st_size
        if as_json:
            print_json(built._asdict() | {"file": str(built.file), "bytes": size})
        else:
            say(f"{built.role:<20}{built.precision:<6}{size / 1e6:>7.1f} MB  {built.file}")
    if not as_json:
        say(f"A station that installs this folder uses them if it has {built.target}. Any other builds its own.")
