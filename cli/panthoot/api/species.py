"""Refining the species labels of another program's file."""

from pathlib import Path

from panthoot.api.inputs import AnyPath, as_path
from panthoot.api.loading import models_for, settings_of
from panthoot_cloud.reclassification.crop_cache import CropCache
from panthoot_cloud.reclassification.files import reclassify_file
from panthoot_cloud.reclassification.speciesnet import Predictions


def reclassify(
    predictions: AnyPath,
    out: AnyPath,
    *,
    method: str | None = None,
    precision: float | None = None,
    photos: AnyPath | None = None,
    **settings: object,
) -> dict[str, int]:
    """Turn the coarse labels of SpeciesNet's predictions into species, write them to `out`, and give the counts.

    `precision` is how often a refined label is to be right. `photos` is the folder that the file's paths start from.
    """
    chosen, source = (
        settings_of({"species_method": method, "species_precision": precision} | settings),
        as_path(predictions),
    )
    read, roots = Predictions.read(source), [as_path(photos)] if photos else [source.parent, Path()]
    with CropCache(chosen.private_data() / "crop-vectors.db", models_for(chosen).species_embedder) as cache:
        counts = reclassify_file(read, roots, cache, chosen.species_method, chosen.species_precision)
    read.write(as_path(out))
    return dict(counts)
