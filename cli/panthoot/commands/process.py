"""`panthoot process`."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from panthoot.commands.common import (
    BundleFolder,
    Config,
    Json,
    Ray,
    SpeciesList,
    load_models,
    load_settings,
    new_table,
    print_json,
    print_table,
)

if TYPE_CHECKING:
    from panthoot_core.protocol.findings import Findings, Observation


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
    from panthoot_agent.analysis import SamplingRate, analyse
    from panthoot_agent.analysis.annotation import write_annotated
    from panthoot_agent.parallel import each_file
    from panthoot_core.media.files import expand, printable
    from panthoot_core.runtime.progress import progress

    settings = load_settings(config, species_list=species_list, bundle=bundle)
    files, models = expand(paths), load_models(settings)
    table = new_table("file", "taken", "label", "score", "seconds", "faces", "problem")
    pace = SamplingRate.of(settings)
    analyses = each_file(partial(analyse, pace=pace), files, settings, models, ray)
    for path, analysis in zip(files, progress(analyses, "Analysing", len(files)), strict=True):
        findings = analysis.findings
        if as_json:
            print_json(_record(printable(path), findings))
        else:
            for row in _rows(printable(path), findings):
                table.add_row(*row)
        if annotate and findings.status != "unreadable":
            write_annotated(path, analysis, pace, annotate)
    if not as_json:
        print_table(table)


def _record(path: str, findings: "Findings") -> dict[str, Any]:
    tracks = [
        {
            "kind": track.kind,
            "label": track.label,
            "score": round(track.score, 4),
            "label_score": round(track.label_score, 4),
            "lineage": track.lineage,
            "top_five": [{"label": taxon.name, "score": round(score, 4)} for taxon, score in track.top_five],
            "boxes": [_box(box) for box in track.boxes],
            "faces": sorted(
                (_box(box) | {"face_track": n} for n, face in enumerate(track.face_tracks) for box in face.boxes),
                key=lambda face: face["t"],
            ),
        }
        for track in findings.tracks
    ]
    return {"path": path, **findings.model_dump(exclude={"tracks", "face_space", "species_space"}), "tracks": tracks}


def _box(observation: "Observation") -> dict[str, Any]:
    t, box, score = observation
    return {"t": round(t, 3), "box": [int(value * 1e4) / 1e4 for value in box], "score": round(score, 4)}


def _rows(path: str, findings: "Findings") -> Iterator[tuple[str, ...]]:
    taken = f"{findings.captured_at or ''}{'?' if findings.time_is_guess else ''}"
    problem = f"{findings.status}: {findings.error}" if findings.error else ""
    if not findings.tracks:
        yield path, taken, "" if findings.status == "unreadable" else "nothing seen", "", "", "", problem
    for track in findings.tracks:
        seconds = f"{track.boxes[0].t:.0f}-{track.boxes[-1].t:.0f}" if findings.duration else ""
        faces = sum(len(face.boxes) for face in track.face_tracks)
        yield path, taken, track.label, f"{track.score:.2f}", seconds, str(faces or ""), problem
