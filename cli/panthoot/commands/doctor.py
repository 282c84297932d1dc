"""`panthoot doctor`."""

from pathlib import Path
from typing import Annotated

import typer

from panthoot.commands.common import BrokerUrl, BundleFolder, Config, Data, Json, load_settings, print_json, say


def doctor(
    data: Data = None,
    broker: BrokerUrl = None,
    bundle: BundleFolder = None,
    report: Annotated[
        Path | None,
        typer.Option(metavar="FILE", dir_okay=False, help="Also try every engine, and write versions and speeds here."),
    ] = None,
    as_json: Json = False,
    config: Config = None,
) -> None:
    """Check the GPU, each model's engine, the disk, the clock and the broker. Exits with 1 if any has a problem."""
    from panthoot_agent.health.doctor import examine
    from panthoot_agent.health.engine_report import write_report

    settings, healthy = load_settings(config, data=data, broker=broker, bundle=bundle), True
    for check in examine(settings):
        healthy &= check.ok
        if as_json:
            print_json(check._asdict())
        else:
            say(f"{'ok' if check.ok else 'PROBLEM':<9}{check.name:<20}{check.finding}")
    if report:
        write_report(settings, report)
        if not as_json:
            say(f"Wrote {report}. It holds no password, address or picture.")
    raise typer.Exit(0 if healthy else 1)
