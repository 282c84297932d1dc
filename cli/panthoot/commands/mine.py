"""`panthoot mine`."""

from pathlib import Path
from typing import Annotated

import typer

from panthoot.commands.common import (
    BundleFolder,
    Config,
    Data,
    Json,
    OutFolder,
    Ray,
    load_models,
    load_settings,
    new_table,
    open_store,
    print_json,
    print_table,
    say,
)


def mine(
    out: OutFolder,
    archive: Annotated[Path | None, typer.Argument(help="A folder of clips and photos.", exists=True)] = None,
    from_hq: Annotated[
        bool, typer.Option("--hq", help="Take the faces that HQ holds, in place of an archive.")
    ] = False,
    seconds: Annotated[float, typer.Option(min=0.01, max=10, help="Between the frames that are searched.")] = 0.2,
    confident: Annotated[
        float, typer.Option(min=0.001, max=1, help="Keep this share of the faces, by confidence.")
    ] = 1,
    sample: Annotated[float, typer.Option(min=0.001, max=1, help="Then keep this random share of those.")] = 1,
    species: Annotated[
        list[str] | None, typer.Option(metavar="APE", help="Keep only this one, such as chimpanzee; repeat for more.")
    ] = None,
    min_pixels: Annotated[int, typer.Option(min=0, help="Keep only heads at least this wide in their frame.")] = 0,
    ray: Ray = None,
    as_json: Json = False,
    data: Data = None,
    bundle: BundleFolder = None,
    config: Config = None,
) -> None:
    """Cut every ape's face out of an archive, to train on. The same command resumes, or filters anew."""
    from panthoot_core.errors import PanthootError
    from panthoot_core.media.files import printable
    from panthoot_core.species.taxonomy import APE_TAXA, GREAT_APE
    from panthoot_training.mining.archive import harvest_archive
    from panthoot_training.mining.corpus import Filter, write_corpus

    if bool(archive) == from_hq:
        raise typer.BadParameter("give an archive, or --hq")
    wanted, apes = frozenset(" ".join(name.lower().split()) for name in species or ()), [*APE_TAXA, GREAT_APE.name]
    if not wanted <= set(apes):
        raise typer.BadParameter(f"it is one of {', '.join(apes)}", param_hint="--species")
    if archive and out.resolve().is_relative_to(archive.resolve()):
        raise PanthootError(f"{out} lies in the archive, so what is written would be mined. Choose another --out.")
    if out.exists() and any(out.iterdir()) and not any((out / name).exists() for name in ("found", "summary.csv")):
        raise PanthootError(f"{out} holds other files. Choose an empty folder.")
    settings, keep = load_settings(config, data=data, bundle=bundle), Filter(confident, sample, wanted, min_pixels)
    if archive:
        harvests = harvest_archive(archive, out / "found", seconds, settings, load_models(settings), ray)
        summary = write_corpus(out, printable(archive.resolve().name), harvests, keep)
    else:
        from panthoot_training.mining.harvest import held_at_hq

        with open_store(settings) as store:
            summary = write_corpus(out, "HQ", list(held_at_hq(store)), keep)

    if as_json:
        print_json(summary._asdict())
    else:
        (table := new_table(*(name.replace("_", " ") for name in summary._fields))).add_row(*map(str, summary))
        print_table(table)
        say(f"Look at {out / 'sheet.jpg'}, then train with: panthoot train embedder {out} ...")
