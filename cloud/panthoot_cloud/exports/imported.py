"""The rows of imported Camtrap DP packages whose files HQ does not have. They are passed on as they came."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from panthoot_cloud.exports.source import ExportSource, Stint
from panthoot_cloud.history.listing import waiting_originals
from panthoot_cloud.names import counted, key
from panthoot_cloud.store.tables import HistoryEntry


class ImportedFile(NamedTuple):
    stint: Stint
    media: dict[str, Any] | None
    observations: list[dict[str, Any]]


def imported_files(source: ExportSource) -> Iterator[ImportedFile]:
    """An event of which HQ has a file is a visit by now, and is not given twice."""
    stints, (first, last) = defaultdict(list), source.options.span
    for stint in source.stints():
        stints[key(stint.deployment.place)].append(stint)
    given: dict[object, int] = {}
    outside = 0
    for entry, is_begun in waiting_originals(source.session):
        assert entry.at
        is_superseded = given.setdefault((entry.at, entry.path, entry.place), entry.history_id) != entry.history_id
        if is_superseded or not first <= entry.at < last:
            continue
        there = [each for each in stints[key(entry.place)] if each.start <= entry.at <= each.end]
        if not there:
            outside += 1
            continue
        stint = next((each for each in there if key(each.deployment.camera.name) == key(entry.camera)), there[0])
        rows = [row for row in entry.original.get("observations", ()) if not is_begun or "mediaID" in row]
        if source.options.checked and not (rows := [row for row in rows if row.get("classificationMethod") == "human"]):
            continue
        media = entry.original.get("media")
        yield ImportedFile(stint, media and _own(media, entry), [_own(row, entry) for row in rows])
    if given:
        source.remarks.append("Imported rows whose files HQ does not have are given as they came.")
    if outside:
        source.remarks.append(f"Left out: those of {counted(outside, 'file')} outside the deployments' working time.")


def _own(row: dict[str, Any], entry: HistoryEntry) -> dict[str, Any]:
    """Two packages may use the same ids, and a negative number must not be taken for a formula."""
    row = row | {
        name: f"h{entry.history_id}-{row[name]}" for name in ("mediaID", "observationID", "eventID") if name in row
    }
    with suppress(KeyError, ValueError):
        row["individualPositionAngle"] = float(row["individualPositionAngle"])
    return row
