"""`panthoot models ...`."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated

import typer

from panthoot.commands.common import (
    Config,
    Data,
    Json,
    actor,
    group,
    load_settings,
    new_table,
    print_json,
    print_table,
    say,
)
from panthoot.commands.export import Int8, NamedFaces, export_models

if TYPE_CHECKING:
    from panthoot_cloud.store import Store
    from panthoot_core.bundles.manifest import Bundle
    from panthoot_core.inference.models import Models
    from panthoot_core.inference.selection import Selection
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
    from panthoot_core.bundles.manifest import MANIFEST, Bundle
    from panthoot_core.bundles.starter import install_starter, is_starter
    from panthoot_core.engines.prebuilt import copy_prebuilt
    from panthoot_core.inference.selection import Selection

    settings = load_settings(config, data=data)
    selection, folder = Selection(settings), Path(name).expanduser()
    if (folder / MANIFEST).exists() and not file:
        source = Bundle.read(folder)
        if is_starter(source, settings.species_model):
            copy_prebuilt(folder, install_starter(settings.starter_folder, folder, settings.species_model).folder)
        if not is_starter(source, settings.species_model) or selection.installed_bundles.state().history:
            selection.installed_bundles.install(source, selection.test)
        _say_in_use(source, settings)
    else:
        _say_in_use(_install_official(name, file, yes, int8, named_faces, selection, settings), settings)


@app.command()
def show(data: Data = None, as_json: Json = False, config: Config = None) -> None:
    """Say which models this machine uses, and under what licences."""
    from panthoot_core.inference.selection import Selection

    bundle = Selection(load_settings(config, data=data)).current().bundle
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
    from panthoot_core.inference.selection import Selection

    settings = load_settings(config, data=data)
    (selection := Selection(settings.model_copy(update={"bundle": None}))).installed_bundles.roll_back()
    _say_in_use(selection.current().bundle, settings)


@app.command()
def publish(
    folder: Annotated[Path | None, typer.Argument(help="By default, the bundle that this machine uses.")] = None,
    stations: Stations = None,
    force: Annotated[bool, typer.Option("--force", help="Even if its face embedder does worse.")] = False,
    data: Data = None,
    config: Config = None,
) -> None:
    """At HQ: have stations download, test and use a bundle. Published to all, HQ uses it too."""
    from panthoot_cloud.stations.rollouts import Rollouts
    from panthoot_cloud.store import Store
    from panthoot_core.inference.selection import Selection

    settings = load_settings(config, data=data, bundle=folder)
    with Store.open(settings, create=False) as store:
        models = Selection(settings).current()
        models.compile()
        rollouts = Rollouts(store, load_settings(config, data=data))
        _compare_embedders(store, rollouts.selection().current(), models, settings.matcher, force)
        rollouts.publish(models.bundle, stations or [], actor())
    say(f"Published {models.name} to {', '.join(stations or ['all stations'])}. `panthoot hq stations` follows it.")


@app.command()
def withdraw(stations: Stations = None, data: Data = None, config: Config = None) -> None:
    """At HQ: roll stations back. By default, those that got the latest bundle published."""
    from panthoot_cloud.stations.rollouts import Rollouts
    from panthoot_cloud.store import Store

    settings = load_settings(config, data=data)
    with Store.open(settings, create=False) as store:
        withdrawn = Rollouts(store, settings).withdraw(stations or [])
    titles = ", ".join(dict.fromkeys(rollout.title for rollout in withdrawn))
    say(f"Withdrew {titles} from {', '.join(stations or withdrawn[0].stations or ['all stations'])}.")


def _compare_embedders(store: "Store", present: "Models", new: "Models", matcher: str, force: bool) -> None:
    from panthoot_core.errors import PanthootError
    from panthoot_training.evaluation.comparison import compare_embedders

    if present.face_embedder.entry.fingerprint == new.face_embedder.entry.fingerprint:
        return
    if (found := compare_embedders(store, present.face_embedder, new.face_embedder, matcher)) is None:
        say("HQ has too few confirmed faces to compare the new face embedder with the present one.")
        return
    say(f"First candidate right, on {found.faces} confirmed faces: {found.present:.1%} now, {found.new:.1%} with it.")
    if found.is_worse and not force:
        raise PanthootError(
            f"{new.name} names HQ's individuals worse than {present.name}. --force publishes it anyway."
        )


def _install_official(
    name: str,
    file: Path | None,
    accepted: bool,
    int8: Path | None,
    named_faces: Path | None,
    selection: "Selection",
    settings: "Settings",
) -> "Bundle":
    from panthoot_export.official import checked, download, official_model

    key, model = official_model(name)
    say(f"{key} is under {model.terms}.")
    if not accepted:
        typer.confirm("Do you accept that?", abort=True)
    import panthoot_export.assemble  # noqa: F401  (it may be missing, which is better learnt before a long download)

    base, downloads = selection.current().bundle, settings.private_data() / "downloads" / key
    named = f"{model.origin}:{checked(model, file) if file else download(model, downloads)}"
    title = "+".join(dict.fromkeys([*base.manifest.name.split("+"), key]))[-100:]
    with TemporaryDirectory(dir=settings.data) as staging:
        bundle = export_models(
            Path(staging, "bundle"), {model.role: named}, base, title, None, model.size, int8, named_faces
        )
        installed = selection.installed_bundles.install(bundle, selection.test)
    shutil.rmtree(downloads, ignore_errors=True)
    return installed


def _say_in_use(bundle: "Bundle", settings: "Settings") -> None:
    from panthoot_cloud.stations.rollouts import kept_by_hq

    if settings.bundle:
        say(f"{bundle.manifest.title} will be used once the `bundle` setting no longer names {settings.bundle}.")
    else:
        say(f"This machine now uses {bundle.manifest.title}.")
        if (published := kept_by_hq(settings)) and published != bundle.manifest.title:
            say(f"HQ here goes on with {published}, which is published to all. `panthoot models withdraw` ends that.")
