"""An export's files, visit by visit, with the labels that each visit's vote gives its sightings."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from itertools import islice
from typing import NamedTuple

from panthoot_cloud.exports.source import FILES_PER_QUERY, ExportedFile, ExportSource
from panthoot_cloud.visits.reader import Visit, VisitReader, as_file


class ExportedVisit(NamedTuple):
    visit: Visit
    files: list[ExportedFile]


def timed_visits(
    source: ExportSource, *, undeployed_too: bool = False, only_working: bool = False
) -> Iterator[ExportedVisit]:
    """Each place's in the order of their times. Only the files of visits that may yet go on are held."""
    reader, files = (
        VisitReader(source.session),
        source.timed_files(undeployed_too=undeployed_too, only_working=only_working),
    )
    waiting: dict[str, ExportedFile] = {}
    while True:
        more = list(islice(files, max(FILES_PER_QUERY, len(waiting))))
        waiting |= {file.row.id: file for file in more}
        closed_before = more[-1].row.taken_at - reader.reach if more else datetime.max
        found = reader.runs_among(as_file(file.row) for file in waiting.values())
        closed = sorted((run for run in found if run[-1].start < closed_before), key=lambda run: run[0].start)
        for visit in reader.visits(closed):
            if wanted := [file for each in visit.files if (file := waiting.pop(each.id)).is_wanted]:
                yield _voted(visit, wanted)
        if not more:
            return


def _voted(visit: Visit, files: list[ExportedFile]) -> ExportedVisit:
    """Sightings that the export leaves out have no vote."""
    exported = {seen.row.id for file in files for seen in file.sightings}
    visit = replace(visit, votes=[vote for vote in visit.votes if vote.id in exported])
    voted = ([replace(seen, taxon=visit.taxa[seen.row.id]) for seen in file.sightings] for file in files)
    return ExportedVisit(visit, [replace(file, sightings=own) for file, own in zip(files, voted, strict=True)])
