"""`panthoot estimate`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

import panthoot
from panthoot.commands.common import Config, Data, Json, group, say

app = group("Estimate how many animals there are.")

Day = Annotated[str | None, typer.Option(metavar="YYYY-MM-DD", help="This day is included.")]
Station = Annotated[str | None, typer.Option(metavar="NAME", help="Only this station's files.")]
Identities = Annotated[Literal["confirmed", "automatic"], typer.Option(help="automatic adds unconfirmed matches.")]
Species = Annotated[str, typer.Option(metavar="NAME", help="Whose captures or detections.")]
OccasionDays = Annotated[int, typer.Option(metavar="N", help="The length of an occasion.")]
Sessions = Annotated[Literal["one", "year", "quarter", "month"], typer.Option(help="The periods to compare.")]
Split = Annotated[str | None, typer.Option(metavar="YYYY-MM-DD", help="A new period starts on this day.")]
Buffer = Annotated[float | None, typer.Option(metavar="METRES", help="By default, chosen from sigma.")]
Outline = Annotated[Path | None, typer.Option(metavar="FILE", help="Count the animals in this GeoJSON.")]
BySex = Annotated[bool, typer.Option("--by-sex", help="Give each sex its own g0 and sigma.")]
Infants = Annotated[bool, typer.Option("--infants", help="Count dependent infants too.")]

_OF_THE_FIT = "buffer", "outline", "by_sex", "infants"
_OF_HQ = "species", "start", "end", "station", "identities", "occasion_days", "sessions", "split"


@app.command()
def density(
    context: typer.Context,
    captures: Annotated[Path | None, typer.Option(metavar="FILE", help="secr's capture file, in place of HQ.")] = None,
    traps: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help="secr's trap file, or one for each session.")
    ] = None,
    buffer: Buffer = None,
    outline: Outline = None,
    by_sex: BySex = False,
    infants: Infants = False,
    species: Species = "chimpanzee",
    start: Day = None,
    end: Day = None,
    station: Station = None,
    identities: Identities = "confirmed",
    occasion_days: OccasionDays = 1,
    sessions: Sessions = "one",
    split: Split = None,
    data: Data = None,
    config: Config = None,
    as_json: Json = False,
) -> None:
    """Animals a km², by spatially explicit capture-recapture, from HQ's store or from secr's files."""
    fit = {name: context.params[name] for name in _OF_THE_FIT}
    if captures and traps:
        for option in context.command.params:
            if option.name in (*_OF_HQ, "data") and context.params[option.name] != option.default:
                raise typer.BadParameter("It is for HQ's store, and not for secr's files.", param_hint=option.opts[0])
        found = panthoot.estimate_density(captures, traps, **fit)
    elif captures or traps:
        raise typer.BadParameter("Give both --captures and --traps, or neither to use HQ's store.")
    else:
        chosen = {name: context.params[name] for name in _OF_HQ}
        found = panthoot.HQ(data, config=config).estimate_density(**chosen, **fit)
    say(found.to_json() if as_json else str(found))
