"""Detection histories with effort, in the wide form that the R package unmarked reads."""

from pathlib import Path

import numpy as np

from panthoot_cloud.errors import RefusedError
from panthoot_cloud.exports.source import ExportSource, csv_table
from panthoot_cloud.species.groups import labels_under
from panthoot_cloud.survey.records import Records
from panthoot_cloud.survey.sampling import occasions_of, site_numbers, sites_of
from panthoot_core.species.taxonomy import APE_TAXA, Taxon, ape_species, as_label


def write(source: ExportSource, path: Path) -> None:
    """A row for each place in each session. Where no camera worked, the history has NA and not 0."""
    source.require_deployments()
    options, records = source.options, source.records()
    sites, observed, species = sites_of(records.periods, options), records.observed, as_label(options.species)
    sessions, own = occasions_of(sites, options), np.isin(observed.label, _labels_of(records, species))
    site, time = site_numbers(sites, observed.period[own]), observed.time[own]
    longest = max(each.usage.shape[1] for each in sessions)
    histories, efforts = ([f"{name}.{number + 1}" for number in range(longest)] for name in ("y", "effort"))
    detected = 0
    with csv_table(path, ["site", *histories, "place", "session", *efforts]) as add:
        for session in sessions:
            occasion, seen = session.holding(site, time), np.zeros((len(sites), longest), int)
            seen[site[occasion >= 0], occasion[occasion >= 0]] = 1
            detected += seen.sum()
            usage = np.pad(session.usage, [(0, 0), (0, longest - session.usage.shape[1])])
            for each, history, days in zip(sites, seen.tolist(), usage.tolist(), strict=True):
                if any(days):
                    name = f"{each.name} {session.name}" if sessions[1:] else each.name
                    row: dict[str, object] = {"site": name, "place": each.name, "session": session.name}
                    for y, effort, was_seen, worked in zip(histories, efforts, history, days, strict=True):
                        row |= {y: was_seen, effort: worked} if worked else {y: "NA", effort: "NA"}
                    add(row)
    source.remarks.append(
        f"{species}: {detected} detection(s) in occasions of {options.occasion_days} day(s) from "
        f'{sessions[0].days[0]}. Read it with csvToUMF(file, long = FALSE, type = "unmarkedFrameOccu").'
    )
    source.remark_on_the_uncounted(records)


def _labels_of(records: Records, species: str) -> list[int]:
    """A group stands for its members, and an ape for its subspecies."""
    wanted = labels_under(records.labels, species)
    taxa = (Taxon(*each) for each in records.labels.items())
    found = [
        at for at, each in enumerate(taxa) if each.name in wanted or (each.is_ape and ape_species(each) == species)
    ]
    if not found and species not in APE_TAXA:
        raise RefusedError(f"HQ has no sighting of {species!r}. Spell the species as the Survey page does.")
    return found
