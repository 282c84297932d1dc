"""`panthoot estimate`."""

from pathlib import Path
from typing import Annotated

import typer

from panthoot.commands.common import Json, group, print_json, say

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
    from panthoot_cloud.population.estimate import estimate
    from panthoot_cloud.population.outline import outline_area
    from panthoot_cloud.population.secr_files import read_surveys
    from panthoot_cloud.population.summary import as_record, as_text

    area = outline_area(str(outline), outline.read_bytes()) if outline else None
    found = estimate(read_surveys(captures, traps), buffer=buffer, by_sex=by_sex, infants=infants)
    if as_json:
        print_json(as_record(found, area))
    else:
        say(as_text(found, area))
