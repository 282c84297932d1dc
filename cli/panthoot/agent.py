"""`panthoot agent ...`."""

from typing import Annotated

import typer

from panthoot.common import (
    BrokerUrl,
    BundleFolder,
    Config,
    Data,
    Inbox,
    Json,
    SpeciesList,
    group,
    load_models,
    load_settings,
    make_inbox,
    print_counts,
    say,
    stop_on_signal,
)

app = group("Run and inspect a field station.")


@app.command()
def run(
    inbox: Inbox,
    data: Data = None,
    broker: BrokerUrl = None,
    station: Annotated[str | None, typer.Option(metavar="NAME", help="This station's name at HQ.")] = None,
    species_list: SpeciesList = None,
    bundle: BundleFolder = None,
    config: Config = None,
) -> None:
    """Watch a folder, and report to HQ through a broker."""
    from panthoot_agent.station import run_station
    from panthoot_core.link import Broker

    settings = load_settings(
        config, data=data, broker=broker, station=station, species_list=species_list, bundle=bundle
    )
    folder, models = make_inbox(inbox), load_models(settings)
    say(f"Models:   {models.name}, {models.compile()}")
    stop = stop_on_signal()
    say(f"Station {settings.station} watches {folder} and reports to {settings.broker}")
    run_station(folder, settings, models, Broker.from_settings(settings), stop)


@app.command()
def status(data: Data = None, as_json: Json = False, config: Config = None) -> None:
    """Count the files taken in, and the messages that HQ has not confirmed."""
    from panthoot_agent.ledger import LEDGER_FILE, Ledger
    from panthoot_core.errors import PanthootError

    path = load_settings(config, data=data).data / LEDGER_FILE
    if not path.exists():
        raise PanthootError(f"There is no station in {path.parent}. Give --data, or start one with `panthoot up`.")
    with Ledger(path) as ledger:
        print_counts(ledger.counts(), as_json)
