"""`panthoot train embedder`."""

import math
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from panthoot.commands.common import OutFile, say

if TYPE_CHECKING:
    from panthoot_training.pretraining.batches import Weighted


class Preset(StrEnum):
    TRACKS = "tracks"
    SMALL = "vit-s16"
    BASE = "vit-b14"


class Objective(StrEnum):
    DINOV2 = "dinov2"
    SIMCLR = "simclr"


def embedder(
    sources: Annotated[
        list[str], typer.Argument(help="Folders from `panthoot mine`, or of head crops. FOLDER=2 gives one a weight.")
    ],
    out: OutFile,
    preset: Annotated[
        Preset, typer.Option(help="tracks adapts the starter to a site on a CPU; the others are the paper's.")
    ] = Preset.TRACKS,
    stock: Annotated[bool, typer.Option("--stock", help="tracks: start from stock DINOv2, not the starter.")] = False,
    simulate_tracks: Annotated[
        bool, typer.Option("--simulate-tracks", help="Take neighbouring file numbers in one folder for a track.")
    ] = False,
    work: Annotated[Path | None, typer.Option(metavar="DIR", help="For checkpoints and curves; a run resumes.")] = None,
    weights: Annotated[
        str | None, typer.Option(metavar="MODEL", help="Go on from a file that this command wrote, or a timm ViT.")
    ] = None,
    objective: Objective | None = None,
    track_weight: Annotated[float | None, typer.Option(help="Of the term that learns from tracks (0).")] = None,
    steps: int | None = None,
    batch: Annotated[int | None, typer.Option(help="Faces a step, over all processes (64; for simclr 1,024).")] = None,
    rate: Annotated[float | None, typer.Option(help="The learning rate at a batch of 1,024.")] = None,
    more: Annotated[
        list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="Any value of the recipe.")
    ] = None,
    probe: Annotated[Path | None, typer.Option(metavar="DIR", help="Named head crops, for a k-NN probe.")] = None,
    checkpointing: Annotated[bool, typer.Option("--checkpointing", help="Less memory, for a third more time.")] = False,
    fp32: Annotated[bool, typer.Option("--fp32", help="No mixed precision.")] = False,
    workers: Annotated[int | None, typer.Option(min=0, help="Loader processes.")] = None,
    stop_after: Annotated[int | None, typer.Option(min=1, metavar="STEP", help="Save and stop at this step.")] = None,
) -> None:
    """Train a face embedder without identity labels. Under torchrun it uses several GPUs or machines."""
    from panthoot_export.importers import existing
    from panthoot_export.networks.vit import is_vit, load_vit
    from panthoot_training.pretraining.recipes import PRESETS

    chosen = {"objective": objective, "track_weight": track_weight, "steps": steps, "batch": batch, "base_rate": rate}
    changes: dict[str, object] = {name: value for name, value in chosen.items() if value is not None}
    changes |= {name: value for name, _, value in (each.partition("=") for each in more or ())}
    if out.suffix != ".safetensors":
        raise typer.BadParameter("it must end in .safetensors", param_hint="--out")
    start = existing(weights) if weights and weights.endswith(".safetensors") else None
    if start and is_vit(start) == (preset == Preset.TRACKS):
        raise typer.BadParameter(f"{weights} is not a model that --preset {preset} trains", param_hint="--weights")
    if preset == Preset.TRACKS:
        from panthoot_training.identity.site import STARTER, adapt_to_site

        if changes or probe or work or stop_after or (weights and (stock or not start)):
            raise typer.BadParameter(
                "tracks takes only --simulate-tracks, and --stock or --weights FILE", param_hint="--preset"
            )
        adapt_to_site([_source(each, simulate_tracks) for each in sources], out, None if stock else start or STARTER)
        say(f"Wrote {out}. `panthoot export bundle` puts it into a bundle.")
        return

    from panthoot_training.pretraining.run import Machinery, pretrain

    if work is None or stock:
        raise typer.BadParameter(
            f"{preset} needs --work, and takes --weights in place of --stock", param_hint="--preset"
        )
    recipe = PRESETS[preset]
    if weights:
        recipe = recipe.from_trained(load_vit(start).name if start else weights, on_hub=not start)
    recipe = recipe.changed(changes)
    machinery = Machinery(not fp32, checkpointing, workers, probe, stop_after)
    if ending := pretrain([_source(each, simulate_tracks) for each in sources], recipe, machinery, work, out, start):
        say(ending)


def _source(named: str, simulate_tracks: bool) -> "Weighted":
    """Without a weight, a source counts as much as any other, whatever its size."""
    from panthoot_training.pretraining.batches import Weighted
    from panthoot_training.pretraining.faces import FaceSet

    folder, weight = (named, "1") if Path(named).is_dir() or "=" not in named else named.rsplit("=", 1)
    try:
        if not 0 < float(weight) < math.inf:
            raise ValueError
    except ValueError as error:
        raise typer.BadParameter(f"the weight of {folder} must be a number above 0") from error
    return Weighted(FaceSet(Path(folder), simulate_tracks=simulate_tracks), float(weight))
