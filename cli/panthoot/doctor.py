"""`panthoot doctor`."""

import typer

from panthoot.common import BrokerUrl, BundleFolder, Config, Data, Json, load_settings, print_json, say


def doctor(
    data: Data = None,
    broker: BrokerUrl = None,
    bundle: BundleFolder = None,
    as_json: Json = False,
    config: Config = None,
) -> None:
    """Check the GPU, each model's engine, the disk, the clock and the broker. Exits with 1 if any has a problem."""
    from panthoot_agent.doctor import examine

    healthy = True
    for check in examine(load_settings(config, data=data, broker=broker, bundle=bundle)):
        healthy &= check.ok
        if as_json:
            print_json(check._asdict())
        else:
            say(f"{'ok' if check.ok else 'PROBLEM':<9}{check.name:<20}{check.finding}")
    raise typer.Exit(0 if healthy else 1)
