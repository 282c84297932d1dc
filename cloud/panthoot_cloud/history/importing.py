"""Taking in a table or a package, with its deployments and individuals. Either all rows count or none does."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import batched
from pathlib import Path, PurePath
from typing import Any, NamedTuple, Self

from sqlalchemy import insert, select

from panthoot_cloud.decisions.changes import Change, changing
from panthoot_cloud.decisions.profiles import add_individual
from panthoot_cloud.decisions.survey_editor import NAMED_AT_MOST, EditResult, add_deployments
from panthoot_cloud.errors import RefusedError
from panthoot_cloud.history.matcher import KIND
from panthoot_cloud.history.matching import matches
from panthoot_cloud.history.packages import read_package, tables_in, tables_in_zip
from panthoot_cloud.history.record_tables import read_records
from panthoot_cloud.history.statements import Entry, Statement, Vocabulary
from panthoot_cloud.individuals.profiles import all_individuals
from panthoot_cloud.names import counted, key
from panthoot_cloud.sightings.labels import labels_in_use
from panthoot_cloud.sightings.relabelling import species_of
from panthoot_cloud.store import Store
from panthoot_cloud.store.batches import in_batches
from panthoot_cloud.store.tables import Camera, History, HistoryEntry, Media
from panthoot_cloud.survey.cameras.deployments import Calendar
from panthoot_cloud.survey.sheets.columns import Sheet, at_row
from panthoot_cloud.survey.sheets.dates import DateOrder
from panthoot_core.species.site_list import SiteList, shipped_taxa
from panthoot_core.species.taxonomy import ANIMAL, Taxon
from panthoot_core.tables import Cells

_ENTRIES_PER_INSERT = 5000


class Source(NamedTuple):
    name: str
    content: bytes | Mapping[str, bytes]
    """A table, or those of a package."""

    @classmethod
    def of_file(cls, name: str, content: bytes) -> Self:
        name = PurePath(name).name
        return cls(name, tables_in_zip(name, content) if name.lower().endswith(".zip") else content)

    @classmethod
    def at(cls, path: Path) -> Self:
        path = path.absolute().parent if path.name == "datapackage.json" else path.resolve()
        return cls(path.name, tables_in(path)) if path.is_dir() else cls.of_file(path.name, path.read_bytes())


def import_history(
    store: Store,
    actor: str,
    source: Source,
    site: SiteList,
    order: DateOrder | None = None,
    station: str | None = None,
    *,
    dry_run: bool = False,
) -> EditResult:
    """A `HistoryMatcher` then labels the files. `station` is that of a package's cameras."""
    with store.reading() as session:
        in_use = [Taxon(*each) for each in labels_in_use(session).items()]
    words, (name, content) = Vocabulary([ANIMAL, *shipped_taxa(), *in_use, *site.names.values()]), source
    reading = read_records(name, content, words, order) if isinstance(content, bytes) else read_package(content, words)
    if not reading.entries:
        raise RefusedError(f"No row of {name} gives a species, or says that its file is empty.")

    with changing(store, actor) as change:
        history, notes = change.add(History(name=name, retired=True)), list(reading.notes)
        change.session.flush()
        if strangers := [each for each, _ in words.strangers.most_common()]:
            notes.append(f"These are in no species list, and become labels as they are: {_listed(strangers)}.")
        if new := _name_individuals(change, reading.entries):
            notes.append(f"New to the catalogue: {_listed(new)}.")
        rows = _not_yet_imported(change, [_row(history, entry) for entry in reading.entries])
        if not rows:
            raise RefusedError(f"All of {name} has been imported before.")
        if known := len(reading.entries) - len(rows):
            notes.append(f"Passing over {counted(known, 'file')} of which an earlier import said the same.")
        adding = insert(HistoryEntry).returning(HistoryEntry.id, sort_by_parameter_order=True)
        ids = [each for some in batched(rows, _ENTRIES_PER_INSERT) for each in change.session.scalars(adding, some)]
        files = matches(change.session)
        found = {files[each]: row for each, row in zip(ids, rows, strict=True) if each in files}

        what = f"{name}: {counted(len(rows), 'file')}, of which HQ has {len(found):,}"
        if reading.deployments and (sheet := _new_deployments(change, reading.deployments, found)).rows:
            made = add_deployments(change, sheet, None, station=station)
            what, notes = f"{what}; {made.summary.partition('; ignoring')[0]}", notes + made.notes
        action = change.commit(KIND, f"{'would import' if dry_run else 'imported'} {what}")
        history.action_id = action.id
        result = EditResult(action.summary, notes, None if dry_run else action)
        if dry_run:
            change.session.rollback()
        return result


def _name_individuals(change: Change, entries: Iterable[Entry]) -> list[str]:
    """Puts ids in place of the names. Gives those that the catalogue lacked."""
    known, new = {key(each.name): each for each in all_individuals(change.session)}, []

    def id_of(name: str | int, said: Statement) -> int:
        if isinstance(name, int):  # an event's files share its statements
            return name
        if (who := known.get(key(name))) is None:
            who = known[key(name)] = add_individual(change, name, species_of(said.taxon))
            new.append(who.name)
        if who.species != species_of(said.taxon):
            raise RefusedError(f"{who.name} is in the catalogue as {who.species}, not {said.taxon.name}.")
        return who.id

    for entry in entries:
        with at_row(entry.source):
            for said in (*entry.statements, *entry.event_statements):
                said.individuals = [id_of(name, said) for name in said.individuals]
    return new


def _row(history: History, entry: Entry) -> dict[str, Any]:
    said = {
        name: [each.model_dump(mode="json", exclude_defaults=True) for each in getattr(entry, name)]
        for name in ("statements", "event_statements")
    }
    return vars(entry) | said | {"history_id": history.id}


def _not_yet_imported(change: Change, rows: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    """A table that has grown can be imported again."""
    names = "at", "path", "place", "camera", "statements", "event_statements"
    earlier = select(*(getattr(HistoryEntry, name) for name in names)).join(History).where(~History.retired)
    times = in_batches({row["at"] for row in rows if row["at"]})
    known = {
        repr(list(row)) for some in times for row in change.session.execute(earlier.where(HistoryEntry.at.in_(some)))
    }
    return [row for row in rows if repr([row[name] for name in names]) not in known]


def _new_deployments(change: Change, sheet: Sheet, found: Mapping[str, Mapping[str, Any]]) -> Sheet:
    """Without those that HQ has in its own words. One whose files HQ has goes to their camera."""
    session, cameras, covered = change.session, {}, set()
    calendar, files = Calendar(session), select(Media.id, Media.taken_at, Camera).join(Media.assigned)
    for ids in in_batches(found):
        for file, at, camera in session.execute(files.where(Media.id.in_(ids))):
            deployment = found[file]["original"]["deployment"]
            cameras[deployment] = {"station": camera.station, "camera": camera.name} if camera.name else {}
            covered |= {deployment} if calendar.at(camera.id, at) else set()
    standing = {(key(each.deployment.place), f"{each.deployment.start:%Y-%m-%d}") for each in calendar.periods}
    rows = [
        (where, Cells(cells | cameras.get(cells["deployment_id"], {})))
        for where, cells in sheet.rows
        if cells["deployment_id"] not in covered
        and (key(cells["place"] or cells["place_id"]), cells["start"][:10]) not in standing
    ]
    return replace(sheet, rows=rows)


def _listed(names: Sequence[str]) -> str:
    return ", ".join(names[:NAMED_AT_MOST]) + (f" and {more:,} more" if (more := len(names[NAMED_AT_MOST:])) else "")
