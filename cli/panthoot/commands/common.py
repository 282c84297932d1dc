"""Options and start-up steps that several commands share."""

import getpass
import json
import signal
import threading
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from rich.table import Table

    from panthoot_cloud.store import Store
    from panthoot_core.inference.models import Models
    from panthoot_core.settings import Settings

Config = Annotated[Path | None, typer.Option(metavar="FILE", help="A TOML file of settings.")]
Data = Annotated[Path | None, typer.Option(metavar="DIR", help="The folder of the databases.")]
BundleFolder = Annotated[Path | None, typer.Option("--bundle", metavar="DIR", help="Use this bundle of models.")]
OutFolder = Annotated[Path, typer.Option("--out", metavar="DIR", help="The folder to write.")]
OutFile = Annotated[Path, typer.Option("--out", metavar="FILE", help="The file to write.", dir_okay=False)]
Port = Annotated[int | None, typer.Option(metavar="N", help="The port of HQ's pages (8000).")]
BrokerUrl = Annotated[str | None, typer.Option("--broker", metavar="URL", help="Such as mqtts://host:8883.")]
SpeciesList = Annotated[
    str | None,
    typer.Option(metavar="LIST", help="A shipped list, such as african-forest or neotropics, or your own table."),
]
Ray = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Spread the files over this Ray cluster.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object a line.")]
Crops = Annotated[bool, typer.Option("--crops", help="The photos are already cropped to one head each.")]
Inbox = Annotated[Path, typer.Argument(help="The folder to watch; made if missing.", file_okay=False)]


def group(description: str) -> typer.Typer:
    return typer.Typer(help=description, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


def load_settings(config: Path | None, **options: object) -> "Settings":
    from panthoot_core import settings

    return settings.load_settings(config, **options)


def open_store(settings: "Settings", *, create: bool = False) -> "Store":
    from panthoot_cloud.store import Store

    return Store.open(settings, create=create)


def actor() -> str:
    """Who a change by a command is logged as."""
    return f"{getpass.getuser()} (command line)"


def load_models(settings: "Settings") -> "Models":
    from panthoot_core.inference.selection import Selection

    return Selection(settings).current()


def stop_on_signal() -> threading.Event:
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    return stop


def say(text: str) -> None:
    print(text, flush=True)


def print_json(record: dict[str, Any]) -> None:
    say(json.dumps(record))


def new_table(*headings: str) -> "Table":
    from rich import box
    from rich.table import Column, Table

    return Table(*(Column(heading, overflow="fold") for heading in headings), box=box.SIMPLE_HEAD, pad_edge=False)


def print_table(table: "Table") -> None:
    """File names and the like stay text: brackets in them are not markup."""
    from rich.console import Console

    console = Console(markup=False, emoji=False)
    if not console.is_terminal:
        console.width = 10_000  # one row a line, for grep
    console.print(table)


def print_counts(counts: dict[str, int], as_json: bool) -> None:
    if as_json:
        print_json(counts)
    else:
        say("\n".join(f"{name.replace('_', ' '):<17}{count:>9}" for name, count in counts.items()))
