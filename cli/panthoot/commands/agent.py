"""`panthoot agent ...`."""

from pathlib import Path
from typing import Annotated

import typer

from panthoot.commands.common import (
    BrokerUrl,
    BundleFolder,
    Config,
    Data,
    Inbox,
    Json,
    SpeciesList,
    group,
    load_settings,
    print_counts,
    say,
    stop_on_signal,
)

app = group("Run and inspect a field station.")

StationName = Annotated[str | None, typer.Option(metavar="NAME", help="This station's name at HQ.")]


@app.command()
def run(
    inbox: Inbox,
    data: Data = None,
    broker: BrokerUrl = None,
    station: StationName = None,
    species_list: SpeciesList = None,
    bundle: BundleFolder = None,
    config: Config = None,
) -> None:
    """Watch a folder, and report to HQ through a broker."""
    from panthoot_agent.health.mount import make_inbox
    from panthoot_agent.link.identity import with_own_name
    from panthoot_agent.station import run_station
    from panthoot_core.inference.selection import Selection
    from panthoot_core.protocol.mqtt import Broker

    settings = load_settings(
        config, data=data, broker=broker, station=station, species_list=species_list, bundle=bundle
    )
    folder, selection, settings = make_inbox(inbox, settings.data), Selection(settings), with_own_name(settings)
    models = selection.current()
    say(f"Models:   {models.name}, {models.compile()}")
    stop = stop_on_signal()
    say(f"Station {settings.station} watches {folder} and reports to {settings.broker}")
    run_station(folder, settings, selection, Broker.from_settings(settings), stop)


@app.command()
def status(data: Data = None, as_json: Json = False, config: Config = None) -> None:
    """Count the files taken in, and the messages that HQ has not confirmed."""
    from panthoot_agent.ledger import Ledger

    with Ledger.existing(load_settings(config, data=data).data) as ledger:
        print_counts(ledger.counts(), as_json)


@app.command()
def export(
    stick: Annotated[Path, typer.Argument(help="Where the stick is mounted.")],
    data: Data = None,
    station: StationName = None,
    as_json: Json = False,
    config: Config = None,
) -> None:
    """Without a link: take HQ's receipts from a USB stick, and put the outbox on it."""
    from panthoot_agent.maintenance import exchange_by_stick

    print_counts(exchange_by_stick(stick, load_settings(config, data=data, station=station)), as_json)


@app.command()
def retry(data: Data = None, config: Config = None) -> None:
    """Send again what HQ refused, once the cause is mended."""
    from panthoot_agent.ledger import Ledger

    with Ledger.existing(load_settings(config, data=data).data) as ledger:
        say(f"{ledger.outbox.retry_refused()} message(s) will be sent again.")


@app.command()
def reprocess(
    folder: Annotated[Path, typer.Argument(help="The inbox, or a part of it.", exists=True)],
    everything: Annotated[bool, typer.Option("--all", help="Also what the present bundle analysed.")] = False,
    data: Data = None,
    species_list: SpeciesList = None,
    bundle: BundleFolder = None,
    as_json: Json = False,
    config: Config = None,
) -> None:
    """Analyse earlier media again with the present bundle. The station, running or when next started, sends it."""
    from panthoot_agent.maintenance import reprocess_folder

    settings = load_settings(config, data=data, species_list=species_list, bundle=bundle)
    print_counts(reprocess_folder(folder, settings, everything=everything), as_json)
