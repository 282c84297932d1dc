"""`panthoot hq ...`."""

from pathlib import Path
from typing import Annotated

import typer

from panthoot.commands.common import (
    BrokerUrl,
    BundleFolder,
    Config,
    Crops,
    Data,
    Json,
    Port,
    actor,
    group,
    load_settings,
    new_table,
    open_store,
    print_counts,
    print_json,
    print_table,
    say,
    stop_on_signal,
)
from panthoot.commands.hq import access, transfer

app = group("Run and manage HQ.")
for part in (transfer, access):
    app.add_typer(part.app)


@app.command()
def serve(
    data: Data = None, port: Port = None, broker: BrokerUrl = None, bundle: BundleFolder = None, config: Config = None
) -> None:
    """Store what stations report through a broker, and serve the pages."""
    from panthoot_cloud.hq import open_hq
    from panthoot_cloud.stations.access import with_own_account
    from panthoot_core.protocol.mqtt import Broker

    settings = with_own_account(load_settings(config, data=data, port=port, broker=broker, bundle=bundle))
    with open_hq(settings, Broker.from_settings(settings)) as hq:
        stop = stop_on_signal()
        say(f"Sign in:  {hq.sign_in_link}")
        hq.run(stop)


@app.command()
def status(data: Data = None, as_json: Json = False, config: Config = None) -> None:
    """Count media, sightings and individuals."""
    from panthoot_cloud.status import counts

    with open_store(load_settings(config, data=data)) as store, store.reading() as session:
        print_counts(counts(session), as_json)


@app.command()
def stations(data: Data = None, as_json: Json = False, config: Config = None) -> None:
    """List each station's bundle, back end, rollout and problems."""
    from panthoot_cloud.stations.overview import station_views

    settings = load_settings(config, data=data)
    with open_store(settings) as store, store.reading() as session:
        views = station_views(session, settings.silent_hours)
    table = new_table("station", "last heard (UTC)", "bundle", "back end", "backlog", "rollout", "problems")
    for view in views:
        heard = f"{view.heard_at:%Y-%m-%d %H:%M}"
        problems = " ".join(["Revoked."] if view.revoked else ["Silent."] * view.silent + view.problems)
        table.add_row(view.name, heard, view.bundle, view.backend, str(view.backlog), view.rollout or "", problems)
        if as_json:
            print_json(view.model_dump(mode="json"))
    if not as_json:
        print_table(table)


@app.command()
def enrol(
    folder: Annotated[Path, typer.Argument(help="Named photos, as FOLDER/<individual>/*.jpg.")],
    species: Annotated[
        str, typer.Option(help="As HQ labels it: chimpanzee, bonobo, gorilla or orangutan.")
    ] = "chimpanzee",
    crops: Crops = False,
    data: Data = None,
    bundle: BundleFolder = None,
    config: Config = None,
) -> None:
    """Add named photos to the gallery. A running HQ then matches earlier sightings again."""
    from panthoot_cloud.decisions.catalogue import Catalogue
    from panthoot_cloud.individuals.folder import NamedFaces
    from panthoot_cloud.individuals.portraits import apparent_ape, require_ape
    from panthoot_cloud.stations.rollouts import Rollouts

    settings = load_settings(config, data=data, bundle=bundle)
    species = require_ape(species)
    with open_store(settings, create=True) as store:
        models = Rollouts(store, settings).selection().current()
        named = NamedFaces.read(folder, models, are_crops=crops)
        looks_like = apparent_ape([portrait for _, portrait in named.portraits], models)
        action = Catalogue(store, actor()).enrol(named.portraits, species, looks_like)
    say(f"{action.summary.capitalize()}; the folder names {len(named.names)} individual(s).")
