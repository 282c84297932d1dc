"""`panthoot train ...`. It needs the `train` extra."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from panthoot.commands.common import BundleFolder, OutFile, OutFolder, group, load_models, load_settings, say
from panthoot.commands.train.embedder import embedder

app = group("Label photos and train models.")
app.command()(embedder)

Labels = Annotated[Path, typer.Argument(help="A CSV table, a COCO file, or a YOLO folder.", exists=True)]
PhotoRoot = Annotated[
    Path | None,
    typer.Option(
        "--photos", metavar="DIR", help="What the table's file names are relative to; by default, its folder."
    ),
]
Work = Annotated[Path, typer.Option(metavar="DIR", help="For stored features and checkpoints; a run resumes from it.")]
Epochs = Annotated[int | None, typer.Option(min=1, help="Passes over the training views.")]
Faces = Annotated[bool, typer.Option("--faces", help="Ape faces, in place of animals, people and vehicles.")]


@app.command()
def prelabel(
    folder: Annotated[Path, typer.Argument(help="Photos without boxes.", exists=True, file_okay=False)],
    out: OutFile,
    faces: Annotated[
        bool, typer.Option("--faces", help="Also propose ape faces, by the bundle's face detector.")
    ] = False,
    bundle: BundleFolder = None,
) -> None:
    """Have a teacher model propose boxes, as a table to correct."""
    from panthoot_training.detection.teacher import prelabel_folder

    prelabel_folder(folder, out, load_models(load_settings(None, bundle=bundle)).face_detector if faces else None)
    say(f"Wrote model-labelled boxes. Look at them with: panthoot train sheets {out} --out DIR")


@app.command()
def sheets(labels: Labels, out: OutFolder, photos: PhotoRoot = None) -> None:
    """Draw labelled photos on contact sheets."""
    from panthoot_training.detection.labels import read_labels
    from panthoot_training.detection.sheets import write_sheets

    say(f"Wrote {len(write_sheets(read_labels(labels, photos), out))} sheet(s) to {out}")


@app.command()
def detector(
    labels: Annotated[list[Path], typer.Argument(help="CSV tables, COCO files, or YOLO folders.", exists=True)],
    out: OutFile,
    work: Work,
    faces: Faces = False,
    views: Annotated[int | None, typer.Option(min=16, help="Augmented views to make; each takes about 1 MB.")] = None,
    epochs: Epochs = None,
    photos: PhotoRoot = None,
    ultralytics: Annotated[
        str | None,
        typer.Option(metavar="START", help="Train an ultralytics model instead: a .pt file, or such as yolo11s.yaml."),
    ] = None,
    side: Annotated[int, typer.Option(min=32, help="That model's input, in pixels.")] = 960,
) -> None:
    """Train a detection head on frozen DINOv2 features, or an ultralytics model."""
    from panthoot_training.detection.labels import read_labels
    from panthoot_training.detection.recipes import BODIES, FACES
    from panthoot_training.detection.train import train_detector

    recipe = FACES if faces else BODIES
    labelled = [photo for source in labels for photo in read_labels(source, photos)]
    if ultralytics:
        from panthoot_training.detection.photos import usable
        from panthoot_training.detection.yolo import train_yolo

        train_yolo(usable(labelled, recipe.kinds), recipe.kinds, ultralytics, side, epochs or 100, out, work)
    else:
        train_detector(
            labelled, replace(recipe, views=views or recipe.views, epochs=epochs or recipe.epochs), out, work
        )
    option = f"--{'face-' * faces}detector {'ultralytics:' * bool(ultralytics)}{out}"
    say(f"Wrote {out}. `panthoot export bundle {option}` puts it into a bundle.")


@app.command()
def adapter(
    folder: Annotated[Path, typer.Argument(help="Head crops, as FOLDER/<individual>/*.jpg in order of recording.")],
    out: OutFile,
) -> None:
    """Adapt the face embedder to a species, from faces of named individuals."""
    from panthoot_training.identity.train import train_adapter

    train_adapter(folder, out)
    say(f"Wrote {out}. `panthoot export bundle` puts it into a bundle.")


@app.command()
def starter(
    data: Annotated[Path, typer.Argument(help="The sources that docs/models.md lists.", exists=True, file_okay=False)],
    out: OutFolder,
    work: Work,
) -> None:
    """Rebuild the files of the starter bundle that ship in the package."""
    from panthoot_training.starter import build_starter

    build_starter(data, work, out)
    say(f"Wrote the starter's files to {out}")
