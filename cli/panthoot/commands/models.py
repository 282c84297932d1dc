"""`panthoot models ...`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from panthoot.commands.common import (
    Config,
    Data,
    Json,
    actor,
    group,
    load_models,
    load_settings,
    new_table,
    open_store,
    print_json,
    print_table,
    say,
)
from panthoot.commands.export import Int8, NamedFaces

if TYPE_CHECKING:
    from panthoot_core.bundles.manifest import Bundle
    from panthoot_core.settings import Settings

app = group("Install bundles of models here, and publish them to stations.")

Stations = Annotated[
    list[str] | None, typer.Option("--station", metavar="NAME", help="Only this one; repeat for more.")
]


@app.command()
def fetch(
    folder: Annotated[Path | None, typer.Argument(help="By default, where this machine keeps it.")] = None,
    config: Config = None,
) -> None:
    """Download the starter bundle, for this machine or to carry to one without a network."""
    from panthoot_core.bundles.hub import fetch_on_demand
    from panthoot_core.bundles.starter import install_starter

    settings = load_settings(config)
    bundle = install_starter(folder or settings.starter_folder, species_model=settings.species_model)
    fetch_on_demand(bundle)
    say(f"The starter bundle is in {bundle.folder}")


@app.command()
def install(
    name: Annotated[
        str, typer.Argument(help="A bundle's folder; or megadetector, chimpufe, speciesnet or another official model.")
    ],
    file: Annotated[
        Path | None, typer.Option(exists=True, help="That model's file, if you have it; else it is downloaded.")
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", help="Accept its licence without being asked.")] = False,
    int8: Int8 = None,
    named_faces: NamedFaces = None,
    data: Data = None,
    config: Config = None,
) -> None:
    """Test a bundle, or the present one with an official model in it, and use it. A running station follows."""
    from panthoot_core.bundles.manifest import MANIFEST
    from panthoot_core.inference.installing import install_folder
    from panthoot_export.official import official_model

    settings, folder = load_settings(config, data=data), Path(name).expanduser()
    if (folder / MANIFEST).exists() and not file:
        _say_in_use(install_folder(folder, settings), settings)
        return
    key, model = official_model(name)
    if named_faces and model.role != "face_embedder":
        raise typer.BadParameter("it goes with a face embedder", param_hint="--named-faces")
    say(f"{key} is under {model.terms}.")
    if not yes:
        typer.confirm("Do you accept that?", abort=True)
    from panthoot_training.bundling import install_official

    _say_in_use(install_official(key, file, settings, int8, named_faces), settings)


@app.command()
def show(data: Data = None, as_json: Json = False, config: Config = None) -> None:
    """Say which models this machine uses, and under what licences."""
    bundle = load_models(load_settings(config, data=data)).bundle
    table = new_table("role", "model", "input", "graphs", "licence")
    for role, entry in bundle.manifest.models.items():
        table.add_row(role, entry.source, "{}x{}".format(*entry.size), " ".join(entry.graphs), entry.licence)
        if as_json:
            print_json(
                {"bundle": bundle.manifest.title, "folder": str(bundle.folder), "role": role}
                | entry.model_dump(include={"source", "size", "licence", "fingerprint"})
                | {use: [each.model_dump(exclude={"marks"}) for each in sets] for use, sets in entry.seen.items()}
            )
    if not as_json:
        say(f"{bundle.manifest.title}, in {bundle.folder}")
        print_table(table)
        for role, entry in bundle.manifest.models.items():
            for use, sets in entry.seen.items():
                say(f"{role} was {use.replace('_', ' ')} {', '.join(map(str, sets))}.")


@app.command()
def rollback(data: Data = None, config: Config = None) -> None:
    """Go back to the bundle that this machine used before. At HQ, `withdraw` does that for stations."""
    from panthoot_core.inference.installing import roll_back

    settings = load_settings(config, data=data)
    _say_in_use(roll_back(settings), settings)


@app.command()
def publish(
    folder: Annotated[Path | None, typer.Argument(help="By default, the bundle that this machine uses.")] = None,
    stations: Stations = None,
    force: Annotated[bool, typer.Option("--force", help="Even if its face embedder does worse.")] = False,
    data: Data = None,
    config: Config = None,
) -> None:
    """At HQ: have stations download, test and use a bundle. Published to all, HQ uses it too."""
    from panthoot_training.publishing import publish_bundle

    with open_store(settings := load_settings(config, data=data)) as store:
        models = load_models(load_settings(config, data=data, bundle=folder))
        publish_bundle(store, settings, models, stations or [], actor(), say, force=force)
    say(f"Published {models.name} to {', '.join(stations or ['all stations'])}. `panthoot hq stations` follows it.")


@app.command()
def withdraw(stations: Stations = None, data: Data = None, config: Config = None) -> None:
    """At HQ: roll stations back. By default, those that got the latest bundle published."""
    from panthoot_cloud.stations.rollouts import Rollouts

    with open_store(settings := load_settings(config, data=data)) as store:
        withdrawn = Rollouts(store, settings).withdraw(stations or [])
    titles = ", ".join(dict.fromkeys(rollout.title for rollout in withdrawn))
    say(f"Withdrew {titles} from {', '.join(stations or withdrawn[0].stations or ['all stations'])}.")


def _say_in_use(bundle: "Bundle", settings: "Settings") -> None:
    from panthoot_cloud.stations.rollouts import kept_by_hq

    if settings.bundle:
        say(f"{bundle.manifest.title} will be used once the `bundle` setting no longer names {settings.bundle}.")
    else:
        say(f"This machine now uses {bundle.manifest.title}.")
        if (published := kept_by_hq(settings)) and published != bundle.manifest.title:
            say(f"HQ here goes on with {published}, which is published to all. `panthoot models withdraw` ends that.")
