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
    load_settings,
    new_table,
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
    from panthoot_core.species.taxonomy import APE_TAXA, GREAT_APE
    from panthoot_training.mining.corpus import Filter
    from panthoot_training.mining.run import mine_archive, mine_hq

    if bool(archive) == from_hq:
        raise typer.BadParameter("give an archive, or --hq")
    wanted, apes = frozenset(" ".join(name.lower().split()) for name in species or ()), [*APE_TAXA, GREAT_APE.name]
    if not wanted <= set(apes):
        raise typer.BadParameter(f"it is one of {', '.join(apes)}", param_hint="--species")
    settings, keep = load_settings(config, data=data, bundle=bundle), Filter(confident, sample, wanted, min_pixels)
    summary = mine_archive(archive, out, keep, seconds, settings, ray) if archive else mine_hq(out, keep, settings)

    if as_json:
        print_json(summary._asdict())
    else:
        (table := new_table(*(name.replace("_", " ") for name in summary._fields))).add_row(*map(str, summary))
        print_table(table)
        say(f"Look at {out / 'sheet.jpg'}, then train with: panthoot train embedder {out} ...")
