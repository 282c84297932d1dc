"""The capture and trap files of secr, for spatial capture-recapture."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime, time, timedelta
from pathlib import Path

from panthoot_cloud.errors import RefusedError
from panthoot_cloud.exports.source import ExportSource
from panthoot_cloud.individuals.portraits import require_ape
from panthoot_cloud.sightings.relabelling import may_be_ape
from panthoot_cloud.survey.cameras.deployments import Period, days_worked
from panthoot_cloud.survey.cameras.positions import position_of, relative_metres, utm_metres
from panthoot_core.species.taxonomy import GREAT_APE, ape_species

SESSION = "survey"
MAX_OCCASIONS = 20_000

_UNREVIEWED = "sighting(s) have a face that nobody has reviewed, and are left out"
_FACELESS = "sighting(s) of the species have no usable face"
_READ = 'read.capthist("captures.txt", "traps.txt", detector = "proximity", binary.usage = FALSE, noccasions = {})'


def write(source: ExportSource, folder: Path) -> None:
    options, species = source.options, require_ape(source.options.species)
    source.require_deployments("latitude")
    length = timedelta(days=options.occasion_days)
    first_day = datetime.combine(min(each.deployment.start for each in source.periods), time.min)
    start = options.span[0] if options.start else first_day
    end = options.span[1] if options.end else max(each.end for each in source.periods)
    if (occasions := max(1, math.ceil((end - start) / length))) > MAX_OCCASIONS:
        raise RefusedError(f"That would be {occasions} occasions. Choose fewer days, or longer occasions.")

    places: dict[str, list[Period]] = defaultdict(list)
    for period in sorted(source.periods, key=lambda period: period.deployment.place):
        places[period.deployment.place].append(period)
    detectors = _identifiers(places)
    animals = _identifiers(each.name for each in source.individuals.values())
    with (folder / "captures.txt").open("w", encoding="utf-8") as file:
        file.write(f"# {_READ.format(occasions)}\n# session ID occasion detector\n")
        for name, occasion, place in _captures(source, species, start, length):
            file.write(f"{SESSION} {animals[name]} {occasion} {detectors[place]}\n")
    if (unreviewed := source.counted(_UNREVIEWED)) and options.unreviewed == "stop":
        raise RefusedError(
            f"{unreviewed} sighting(s) in this period have a face that nobody has reviewed, and would count as "
            "absences. Review them, or choose to leave them out."
        )

    positions = [position for periods in places.values() if (position := position_of(periods[0].deployment))]
    grid, points = utm_metres(positions) if options.exact else ("an undisclosed origin", relative_metres(positions))
    spans = [(start + number * length, min(start + (number + 1) * length, end)) for number in range(occasions)]
    with (folder / "traps.txt").open("w", encoding="utf-8") as file:
        file.write(f"# detector, x and y in metres ({grid}), then the days that it worked in each occasion\n")
        for (place, periods), (x, y) in zip(places.items(), points, strict=True):
            working = [span for period in periods for span in period.working]
            usage = " ".join(f"{round(days_worked(working, span), 6):g}" for span in spans)
            file.write(f"{detectors[place]} {x:.1f} {y:.1f} {usage}\n")
    source.remarks.append(
        f"{occasions} occasion(s) of {options.occasion_days} day(s) from {start:%Y-%m-%d}, "
        f"with {options.identities} identities."
    )
    if not source.counted(_FACELESS):
        source.remarks.append(f"0 {_FACELESS}.")


def _captures(source: ExportSource, species: str, start: datetime, length: timedelta) -> Iterator[tuple[str, int, str]]:
    """Each individual once for a place and an occasion, as a proximity detector has it."""
    caught: set[tuple[str, int, str]] = set()
    current = 0
    for file in source.timed_files(only_working=True):
        assert file.period
        if (occasion := (file.row.taken_at - start) // length + 1) != current:
            caught, current = set(), occasion
        for seen in file.sightings:
            own = {(who.name, occasion, file.period.deployment.place) for who in seen.named if who.species == species}
            yield from sorted(own - caught)
            caught |= own
            if seen.unreviewed & {species, GREAT_APE.name}:
                source.count(_UNREVIEWED, file)
            elif not seen.named and ape_species(seen.taxon) == species:
                source.count(_FACELESS, file)
            elif not seen.named and ape_species(seen.taxon) == GREAT_APE.name and may_be_ape(seen.taxon):
                source.count("sighting(s) without a face have a label too coarse to rule the species out", file)


def _identifiers(names: Iterable[str]) -> dict[str, str]:
    """One distinct word for each, which R reads as text."""
    words: dict[str, str] = {}
    taken = {"NA", "NONE"}  # a missing value, and secr's mark for a session without captures
    for name in names:
        word = re.sub(r"[^\w.]", "_", name)
        while word in taken:
            word += "_"
        taken.add(word)
        words[name] = word
    return words
