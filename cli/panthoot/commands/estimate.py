"""`panthoot estimate`."""

from pathlib import Path
from typing import Annotated

import typer

import panthoot
from panthoot.commands.common import Json, group, say

app = group("Estimate how many animals there are.")


@app.command()
def density(
    captures: Annotated[Path, typer.Option(metavar="FILE", help="secr's capture file.")],
    traps: Annotated[list[Path], typer.Option(metavar="FILE", help="secr's trap file, or one for each session.")],
    buffer: Annotated[float | None, typer.Option(metavar="METRES", help="By default, chosen from sigma.")] = None,
    outline: Annotated[Path | None, typer.Option(metavar="FILE", help="Count the animals in this GeoJSON.")] = None,
    by_sex: Annotated[bool, typer.Option("--by-sex", help="Give each sex its own g0 and sigma.")] = False,
    infants: Annotated[bool, typer.Option("--infants", help="Count dependent infants too.")] = False,
    as_json: Json = False,
) -> None:
    """Animals a km², by spatially explicit capture-recapture."""
    found = panthoot.estimate_density(captures, traps, buffer=buffer, outline=outline, by_sex=by_sex, infants=infants)
    say(found.to_json() if as_json else str(found))
