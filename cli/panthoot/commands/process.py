"""`panthoot process`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

import panthoot
from panthoot.commands.common import BundleFolder, Config, Json, Ray, SpeciesList, new_table, print_table, say


def process(
    paths: Annotated[list[Path], typer.Argument(help="Clips, photos, or folders of them.", readable=False)],
    as_json: Json = False,
    annotate: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Draw each file's tracks into this folder.")
    ] = None,
    ray: Ray = None,
    species_list: SpeciesList = None,
    bundle: BundleFolder = None,
    config: Config = None,
) -> None:
    """Analyse files once, without a broker or a database."""
    reports = panthoot.process_each(
        paths, annotate=annotate, ray=ray, species_list=species_list, bundle=bundle, config=config
    )
    table = new_table("file", "taken", "label", "score", "seconds", "faces", "problem")
    for report in reports:
        if as_json:
            say(report.to_json())
        else:
            for row in _rows(report):
                table.add_row(report.path, *row)
    if not as_json:
        print_table(table)


def _rows(report: "panthoot.Report") -> Iterator[tuple[str, ...]]:
    taken = f"{report.captured_at or ''}{'?' if report.time_is_guess else ''}"
    problem = f"{report.status}: {report.error}" if report.error else ""
    if not report.tracks:
        yield taken, "" if report.status == "unreadable" else "nothing seen", "", "", "", problem
    for track in report.tracks:
        seconds = f"{track.boxes[0].t:.0f}-{track.boxes[-1].t:.0f}" if report.duration else ""
        yield taken, track.label, f"{track.score:.2f}", seconds, str(len(track.faces) or ""), problem
