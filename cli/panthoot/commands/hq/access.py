"""The commands of `panthoot hq` that let people and stations in."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from panthoot.commands.common import Config, Data, Port, actor, group, load_settings, open_store, say

app = group("")

RELOAD = "A running Mosquitto must reload its files: the systemd units see to that, or send it SIGHUP."


@app.command()
def add_station(
    name: str,
    address: Annotated[
        str | None, typer.Option(metavar="HOST[:PORT]", help="Where stations reach the broker. It is remembered.")
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="By default, NAME.toml.")] = None,
    renew: Annotated[bool, typer.Option("--renew", help="Replace the station's credentials.")] = False,
    data: Data = None,
    config: Config = None,
) -> None:
    """Write the one file that a station needs, and the broker's certificate, users and access list."""
    from panthoot_cloud.stations.access import Access, mosquitto

    settings, out = load_settings(config, data=data), out or Path(f"{name}.toml")
    with open_store(settings, create=True) as store:
        (access := Access(store, settings.private_data())).add_station(name, address, out, renew=renew)
    say(f"Wrote {out}, which holds a password. On the station:  panthoot agent run INBOX --config {out.name}")
    say(f"The broker:  mosquitto -c {access.folder / mosquitto.CONFIG}\n{RELOAD}")


@app.command()
def revoke_station(name: str, data: Data = None, config: Config = None) -> None:
    """Shut a station out. What it has reported stays."""
    from panthoot_cloud.stations.access import Access

    with open_store(settings := load_settings(config, data=data)) as store:
        Access(store, settings.data).revoke(name)
    say(f"HQ takes nothing from {name} from now on.\n{RELOAD}")


@app.command()
def merge_station(
    name: str,
    into: Annotated[str, typer.Argument(help="The station whose name stays.")],
    data: Data = None,
    config: Config = None,
) -> None:
    """Make one station of two, as when a computer was replaced. It cannot be undone."""
    from panthoot_cloud.stations.renaming import merge_stations

    with open_store(load_settings(config, data=data)) as store:
        merge_stations(store, name, into)
    say(f"All that HQ had of {name} now belongs to {into}.")


@app.command()
def add_user(
    name: str,
    password: Annotated[str, typer.Option(prompt=True, hide_input=True, confirmation_prompt=True, hidden=True)],
    role: Annotated[
        Literal["viewer", "reviewer", "admin"] | None, typer.Option(help="A new user is a reviewer by default.")
    ] = None,
    data: Data = None,
    config: Config = None,
) -> None:
    """Add a user, or give one a new password, which revokes their API tokens."""
    from panthoot_cloud.accounts.users import Accounts

    with open_store(load_settings(config, data=data)) as store:
        done = Accounts(store).save_user(name, password, role, by=actor())
    say(f"{done[0].upper()}{done[1:]}.")


@app.command()
def add_token(
    user: str,
    label: Annotated[
        str, typer.Option(help="What it is for. It replaces the user's token of this label.")
    ] = "command line",
    data: Data = None,
    config: Config = None,
) -> None:
    """Print a new API token, which can do what its user can."""
    from panthoot_cloud.accounts.users import Accounts

    with open_store(load_settings(config, data=data)) as store:
        say(Accounts(store).new_api_token(user, label, by=actor()))


@app.command()
def sign_in_link(
    user: Annotated[str, typer.Argument(help="Whom it signs in.")] = "admin",
    data: Data = None,
    port: Port = None,
    config: Config = None,
) -> None:
    """Print a new one-time link that signs a user in."""
    from panthoot_cloud.accounts.users import Accounts, sign_in_address

    with open_store(settings := load_settings(config, data=data, port=port)) as store:
        say(sign_in_address(settings.host, settings.port, Accounts(store).new_link(user)))
