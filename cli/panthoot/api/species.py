"""Refining the species labels of another program's file."""

from panthoot.api.inputs import AnyPath, as_path
from panthoot.api.loading import models_for, settings_of
from panthoot_cloud.reclassification.files import reclassify_file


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

    `precision` is how often a refined label is to be right. `photos` holds them, whichever machine wrote the paths.
    """
    chosen = settings_of({"species_method": method, "species_precision": precision} | settings)
    folder = as_path(photos) if photos else None
    return dict(reclassify_file(as_path(predictions), as_path(out), folder, chosen, lambda: models_for(chosen)))
