"""Places with their effort and detection rates, for a GIS."""

import json
from pathlib import Path
from typing import Any

from panthoot_cloud.exports.source import ExportSource
from panthoot_cloud.survey.cameras.positions import ROUNDED_DEGREES, ROUNDED_METRES
from panthoot_cloud.survey.figures import species_figures
from panthoot_cloud.survey.sampling import sites_of


def write(source: ExportSource, path: Path) -> None:
    """The properties are flat and the same for every place, so that each is a column of the layer."""
    source.require_deployments("latitude")
    options, records = source.options, source.records()
    sites = sites_of(records.periods, options)
    species = species_figures(records, sites, options.span)
    features = []
    for number, site in enumerate(sites):
        assert site.position
        properties: dict[str, Any] = {
            "place": site.name,
            "days": round(site.days, 2),
            "uncertainty_metres": None if options.exact else ROUNDED_METRES,
        }
        for each in species:
            properties[f"{each.taxon.name} detections"] = each.by_site[number]
            properties[f"{each.taxon.name} in 100 days"] = round(100 * each.by_site[number] / site.days, 2)
        point = {"type": "Point", "coordinates": site.position if options.exact else site.position.rounded()}
        features.append({"type": "Feature", "geometry": point, "properties": properties})
    layer = {"type": "FeatureCollection", "features": features}
    path.write_text(json.dumps(layer, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")
    if not options.exact:
        source.remarks.append(f"Positions are rounded to {ROUNDED_DEGREES} degrees.")
    source.remark_on_the_uncounted(records)
