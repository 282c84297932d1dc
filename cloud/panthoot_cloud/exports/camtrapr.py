"""The record table and the camera table of camtrapR."""

from collections.abc import Hashable, Iterator
from datetime import datetime, timedelta
from itertools import batched
from pathlib import Path

import numpy as np

from panthoot_cloud.exports.options import Since
from panthoot_cloud.exports.source import UNREVIEWED, ExportedFile, ExportSource, csv_table
from panthoot_cloud.exports.visits import timed_visits
from panthoot_cloud.survey.sampling import metres_of, require_effort, sites_of
from panthoot_core.species.taxonomy import APE_TAXA, ape_species

_UNITS = {"delta.time.secs": 1, "delta.time.mins": 60, "delta.time.hours": 3600, "delta.time.days": 86_400}
COLUMNS = ["Station", "Species", "Individual", "DateTimeOriginal", "Date", "Time", *_UNITS, "Directory", "FileName"]

MOST_PROBLEMS = 9
"""In a row. `cameraOperation` passes over Problem10 and later without a word, so a place with more gets more rows."""

_OPERATION = (
    'cameraOperation(cameras, setupCol = "Setup_date", retrievalCol = "Retrieval_date", dateFormat = "ymd HMS", '
    "hasProblems = {problems}{rows})"
)
_ADDING_ROWS = ', cameraCol = "Camera", byCamera = FALSE, allCamsOn = FALSE, camerasIndependent = TRUE'

_Record = tuple[str, str | None]
"""A species, and perhaps an individual."""


class Independence:
    """camtrapR's rule, for visits in the order of their times."""

    def __init__(self, minutes: float, since: Since) -> None:
        self._least = max(timedelta(minutes=minutes), timedelta(seconds=1))  # one second's records are one record
        self._since = since
        self._last: dict[Hashable, datetime] = {}

    def gap(self, key: Hashable, at: datetime, end: datetime) -> timedelta | None:
        """The time since the record that this one is compared with; None if that is too short."""
        last = self._last.get(key)
        is_independent = last is None or at - last >= self._least
        if self._since == "last-record":
            self._last[key] = end
        elif is_independent:
            self._last[key] = at
        return at - (last or at) if is_independent else None


def write(source: ExportSource, path: Path) -> None:
    options = source.options
    rule, by_individual = Independence(options.independent_minutes, options.since), options.by == "individual"
    with csv_table(path, [name for name in COLUMNS if by_individual or name != "Individual"]) as add:
        for visit, files in timed_visits(source, undeployed_too=True):
            assert visit.start
            assert visit.end
            records: dict[_Record, ExportedFile] = {}
            for file in files:
                for record in _records(source, file, by_individual):
                    records.setdefault(record, file)
            for (species, name), file in records.items():
                if (gap := rule.gap((visit.place, species, name), visit.start, visit.end)) is not None:
                    who = {"Station": visit.place.name, "Species": species, "Individual": name or "NA"}
                    add(who | _when_and_where(file, gap))
    since = options.since.replace("-", " ")
    source.remarks.append(
        f"Independent: {options.independent_minutes:g} minutes since the {since} of the {options.by}."
    )


def write_cameras(source: ExportSource, path: Path) -> None:
    """A row for each place. Its problems are the times between setup and retrieval when none of its cameras worked."""
    require_effort(sites := sites_of(source.periods, source.options))
    placed = [site for site in sites if site.position]
    origin, metres = metres_of(placed, exact=source.options.exact) if placed else ("nowhere", np.empty((0, 2)))
    points = {site.name: {"x": x, "y": y} for site, (x, y) in zip(placed, metres.tolist(), strict=True)}
    problems = min(max(len(site.working) for site in sites) - 1, MOST_PROBLEMS)
    gaps = [f"Problem{number + 1}_{end}" for number in range(problems) for end in ("from", "to")]
    with csv_table(path, ["Station", "Camera", "x", "y", "Setup_date", "Retrieval_date", *gaps]) as add:
        for site in sites:
            for number, spans in enumerate(batched(site.working, MOST_PROBLEMS + 1), 1):
                setup, *turns, retrieval = (f"{at:%Y-%m-%d %H:%M:%S}" for span in spans for at in span)
                row = {"Station": site.name, "Camera": number, "Setup_date": setup, "Retrieval_date": retrieval}
                add(row | points.get(site.name, {}) | dict(zip(gaps, turns, strict=False)))
    has_more_rows = any(len(site.working) > MOST_PROBLEMS + 1 for site in sites)
    call = _OPERATION.format(problems=str(problems > 0).upper(), rows=_ADDING_ROWS * has_more_rows)
    metres_from = f", with x and y in metres ({origin})" if placed else ""
    source.remarks.append(f"The camera table has {len(sites)} station(s){metres_from}. Use it as {call}.")


def write_any_cameras(source: ExportSource, path: Path) -> None:
    """The record table needs no deployments, so it does not wait for them."""
    if sites_of(source.periods, source.options):
        write_cameras(source, path)
    else:
        source.remarks.append("There is no camera table, since no deployment falls in this period.")


def _records(source: ExportSource, file: ExportedFile, by_individual: bool) -> Iterator[_Record]:
    if not file.period:
        source.count("file(s) have their camera as Station, for want of a deployment", file)
    for seen in file.sightings:
        if seen.unreviewed and by_individual:
            source.count(UNREVIEWED, file)
        if not seen.has_own_name:
            yield ape if (ape := ape_species(seen.taxon)) in APE_TAXA else seen.taxon.name, None
        yield from ((one.species, one.name if by_individual else None) for one in seen.named)


def _when_and_where(file: ExportedFile, gap: timedelta) -> dict[str, object]:
    at, path = file.row.taken_at, file.path
    return {
        "DateTimeOriginal": f"{at:%Y-%m-%d %H:%M:%S}",
        "Date": f"{at:%Y-%m-%d}",
        "Time": f"{at:%H:%M:%S}",
        **{name: round(gap.total_seconds() / each, 1 if each > 60 else None) for name, each in _UNITS.items()},
        "Directory": str(path.parent),
        "FileName": path.name,
    }
