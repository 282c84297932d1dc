"""`panthoot evaluate ...`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from panthoot.commands.common import (
    BundleFolder,
    Config,
    Crops,
    Json,
    SpeciesList,
    group,
    load_models,
    load_settings,
    new_table,
    print_json,
    print_table,
)
from panthoot.commands.train import Labels, PhotoRoot

app = group("Measure a bundle on labelled photos.")

FOLDER_HELP = "Named faces, as FOLDER/<individual>/*.jpg or FOLDER/<individual>/<track>/*.jpg."
Folder = Annotated[Path, typer.Argument(help=FOLDER_HELP)]
Plot = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Draw the result as a PNG, SVG or PDF.", dir_okay=False)
]


@app.command()
def detector(
    labels: Labels,
    photos: PhotoRoot = None,
    misses: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Draw the missed and the false boxes on sheets in this folder.")
    ] = None,
    as_json: Json = False,
    bundle: BundleFolder = None,
    config: Config = None,
) -> None:
    """Compare the detectors' boxes with labelled ones."""
    from panthoot_training.detection.labels import read_labels
    from panthoot_training.detection.photos import readable
    from panthoot_training.detection.sheets import write_sheets
    from panthoot_training.evaluation.detection import evaluate_detectors

    labelled = readable(read_labels(labels, photos))
    figures, mistakes = evaluate_detectors(labelled, load_models(load_settings(config, bundle=bundle)))
    if misses:
        write_sheets(mistakes, misses)
    _show([each._asdict() for each in figures], as_json)


@app.command()
def reid(
    folder: Folder,
    queries: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Later faces; by default, the last 30% of each individual.")
    ] = None,
    crops: Crops = False,
    plot: Plot = None,
    as_json: Json = False,
    bundle: BundleFolder = None,
    config: Config = None,
) -> None:
    """How often each matcher names a face rightly, with and without strangers."""
    from panthoot_training.evaluation.named import matcher_figures

    if plot:  # before the slow part, as the library may be missing
        from panthoot_training.evaluation.plots import plot_open_set
    models = load_models(load_settings(config, bundle=bundle))
    records, trials = matcher_figures(folder, queries, models, are_crops=crops)
    _show(records, as_json)
    if plot:
        plot_open_set(trials, plot)


@app.command()
def verify(
    folder: Folder,
    crops: Crops = False,
    plot: Plot = None,
    as_json: Json = False,
    bundle: BundleFolder = None,
    config: Config = None,
) -> None:
    """How well the embedder's cosine tells pairs of one individual from pairs of two."""
    from panthoot_training.evaluation.named import read_unseen
    from panthoot_training.evaluation.verification import balanced_pairs

    if plot:
        from panthoot_training.evaluation.plots import plot_pairs
    models = load_models(load_settings(config, bundle=bundle))
    pairs = balanced_pairs(read_unseen([folder], models, are_crops=crops).enrolled())
    _show([pairs.figures()], as_json)
    if plot:
        plot_pairs(pairs, plot)


@app.command()
def compare(
    folder: Folder,
    bundles: Annotated[list[Path], typer.Argument(help="Their folders. One alone is compared with the bundle in use.")],
    crops: Crops = False,
    as_json: Json = False,
    config: Config = None,
) -> None:
    """Several bundles side by side, on the same named faces."""
    from panthoot_training.evaluation.named import main_figures, require_fair

    chosen = [load_settings(config, bundle=each) for each in (bundles if len(bundles) > 1 else [None, *bundles])]
    for models in (compared := list(map(load_models, chosen))):
        require_fair([folder], models)
    _show([main_figures(folder, models, chosen[0].matcher, are_crops=crops) for models in compared], as_json)


@app.command()
def discovery(
    folders: Annotated[list[Path], typer.Argument(help=FOLDER_HELP)],
    crops: Crops = False,
    as_json: Json = False,
    bundle: BundleFolder = None,
    config: Config = None,
) -> None:
    """How well faces are grouped into individuals when their names are hidden."""
    from panthoot_training.evaluation.discovery import evaluate_discovery
    from panthoot_training.evaluation.named import read_unseen

    models = load_models(load_settings(config, bundle=bundle))
    faces = read_unseen(folders, models, are_crops=crops).enrolled()
    _show([evaluate_discovery(faces, models.face_embedder.entry.group_above)._asdict()], as_json)


@app.command()
def species(
    folder: Annotated[Path, typer.Argument(help="Trap photos of one site, as FOLDER/<animal>/*.jpg.")],
    truth: Annotated[Path, typer.Option(metavar="FILE", help="A species list with a row for each of those folders.")],
    labels: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A table of file and name, for photos not sorted into folders.")
    ] = None,
    answers: Annotated[int, typer.Option(min=0, help="How many of HQ's questions to answer with the truth.")] = 40,
    plot: Plot = None,
    species_list: SpeciesList = None,
    as_json: Json = False,
    bundle: BundleFolder = None,
    config: Config = None,
) -> None:
    """How much of a survey ends at the right species by each method, and with a person's answers."""
    from panthoot_core.species.site_list import read_taxa
    from panthoot_training.evaluation.species import Row, analysed, learning_curve, milestones, survey_of, true_photos

    if plot:  # before the slow part, as the library may be missing
        from panthoot_training.evaluation.plots import plot_learning
    settings = load_settings(config, species_list=species_list, bundle=bundle)
    photos = true_photos(folder, read_taxa(truth), labels)
    survey = survey_of(photos, analysed(list(photos), load_models(settings)))
    curve = list(learning_curve(survey, settings.species_precision, answers))
    printed = new_table(*(name.replace("_", " ") for name in Row._fields))
    for row in milestones(curve):
        if as_json:
            print_json(row._asdict())
        printed.add_row(*map(_cell, row))
    if not as_json:
        print_table(printed)
    if plot:
        plot_learning(curve, plot)


def _show(records: list[dict[str, Any]], as_json: bool) -> None:
    """The table has a column for each record."""
    if as_json:
        for record in records:
            print_json(record)
        return
    rows = [[name.replace("_", " "), *(_cell(record[name]) for record in records)] for name in records[0]]
    table = new_table(*(rows.pop(0) if len(records) > 1 else ["figure", "value"]))
    for row in rows:
        table.add_row(*row)
    print_table(table)


def _cell(value: object) -> str:
    return "-" if value is None else f"{value:.3f}" if isinstance(value, float) else str(value)
