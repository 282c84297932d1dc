"""Camtrap DP 1.0.2, with individuals, and with observations of both files and visits."""

import json
import mimetypes
import re
from collections.abc import Iterator
from datetime import UTC, date, datetime, timedelta, timezone
from pathlib import Path
from typing import Any

from panthoot_cloud.exports.imported import imported_files
from panthoot_cloud.exports.source import (
    UNREVIEWED,
    ExportedFile,
    ExportedSighting,
    ExportSource,
    Stint,
    csv_table,
)
from panthoot_cloud.exports.visits import timed_visits
from panthoot_cloud.history.packages import BOX_COLUMNS, COLUMNS
from panthoot_cloud.individuals.ages import AGE_CLASSES, age_class_on, latest_age_class
from panthoot_cloud.names import scientific_name
from panthoot_cloud.store.tables import Deployment, Individual
from panthoot_cloud.store.tables.sightings import BY_HAND
from panthoot_cloud.survey.cameras.positions import ROUNDED_DEGREES, ROUNDED_METRES, Position, position_of
from panthoot_cloud.survey.sampling import first_and_last_day, sites_of
from panthoot_cloud.visits.reader import Visit
from panthoot_cloud.visits.voting import MIXED
from panthoot_core import __version__
from panthoot_core.species.taxonomy import APE_TAXA, HUMAN, RANKS, Taxon
from panthoot_core.vision.boxes import WHOLE_FRAME

STANDARD = "https://raw.githubusercontent.com/tdwg/camtrap-dp/1.0.2"

_LIFE_STAGES = {"infant": "juvenile", "elderly": "adult"}
"""The standard has only juvenile, subadult and adult."""

Fields = dict[str, Any]

_INDIVIDUALS: Fields = {
    "fields": [
        {"name": "individualID", "type": "string", "constraints": {"required": True}},
        {"name": "scientificName", "type": "string"},
        {"name": "sex", "type": "string", "constraints": {"enum": ["female", "male"]}},
        {"name": "ageClass", "type": "string", "constraints": {"enum": AGE_CLASSES}, "description": "On the last day."},
    ],
    "primaryKey": "individualID",
}


def write(source: ExportSource, folder: Path) -> None:
    source.require_deployments("latitude", "utc_offset")
    stints, days = source.stints(), first_and_last_day(sites_of(source.periods, source.options))
    taxa: set[Taxon] = set()
    individuals: set[Individual] = set()
    doubtful: set[str] = set()
    with (
        csv_table(folder / "media.csv", COLUMNS["media"].split()) as add_media,
        csv_table(folder / "observations.csv", COLUMNS["observations"].split()) as add_observation,
    ):
        for visit, files in timed_visits(source, only_working=True):
            for file in files:
                stint = _stint_of(file)
                add_media(_media(file, stint))
                for observation, taxon in _observations(file, stint):
                    add_observation(observation | {"eventID": visit.id})
                    taxa |= {taxon} if taxon else set()
                for seen in file.sightings:
                    individuals |= seen.named.keys()
                    if seen.unreviewed:
                        source.count(UNREVIEWED, file)
                if file.time_is_guess:
                    doubtful.add(stint.id)
            for observation in _event_observations(visit, files):
                add_observation(observation)
        for stint, media, observations in imported_files(source):
            own = {"deploymentID": stint.id}
            if media:
                add_media(media | own)
            for observation in observations:
                add_observation(observation | own)
                taxa |= {Taxon(name.lower())} if (name := observation.get("scientificName")) else set()
    with csv_table(folder / "deployments.csv", COLUMNS["deployments"].split()) as add:
        for stint in stints:
            add(_deployment(source, stint) | {"timestampIssues": str(stint.id in doubtful).lower()})
    _write_individuals(folder / "individuals.csv", individuals, days[1])
    package = json.dumps(_package(source, days, taxa), indent=2, ensure_ascii=False)
    (folder / "datapackage.json").write_text(package, encoding="utf-8")
    source.remarks.append(f"The package states the licence {source.options.licence}.")
    if not source.options.exact:
        source.remarks.append(f"Positions are rounded to {ROUNDED_DEGREES} degrees.")


def _write_individuals(path: Path, individuals: set[Individual], last_day: date) -> None:
    with csv_table(path, [field["name"] for field in _INDIVIDUALS["fields"]]) as add:
        for who in sorted(individuals, key=lambda who: who.id):
            latin, age_class = scientific_name(APE_TAXA[who.species]), latest_age_class(who, last_day)
            add({"individualID": who.name, "scientificName": latin, "sex": who.sex, "ageClass": age_class})


def _deployment(source: ExportSource, stint: Stint) -> Fields:
    deployment, (first, last) = stint.deployment, source.options.span
    return {
        "deploymentID": stint.id,
        "locationID": deployment.place,
        "locationName": deployment.place,
        **_position(source, deployment)._asdict(),
        "coordinateUncertainty": None if source.options.exact else ROUNDED_METRES,
        "deploymentStart": _zoned(max(stint.start, first), stint),
        "deploymentEnd": _zoned(min(stint.end, last), stint),
        "cameraID": f"{deployment.camera.station}/{deployment.camera.name}",
    }


def _media(file: ExportedFile, stint: Stint) -> Fields:
    path = file.path
    kind = mimetypes.types_map.get(path.suffix.lower(), "")
    family = "video/*" if file.row.duration else "image/*"
    return {
        "mediaID": file.row.id,
        "deploymentID": stint.id,
        "timestamp": _zoned(file.row.taken_at, stint),
        "filePath": re.sub(r"\.(?=\.)|\s(?<! )", "_", str(path)),  # the standard forbids two dots in a row
        "filePublic": "false",
        "fileName": path.name,
        "fileMediatype": kind if kind.startswith(("image/", "video/")) else family,
    }


def _observations(file: ExportedFile, stint: Stint) -> Iterator[tuple[Fields, Taxon | None]]:
    """One for each sighting, and one more for each further individual on it, such as a carried infant."""
    media = file.row

    def observation(name: str, start: float, end: float, **fields: object) -> Fields:
        times = (_zoned(media.taken_at + timedelta(seconds=int(t)), stint) for t in (start, end))
        return {
            "observationID": name,
            "deploymentID": stint.id,
            "mediaID": media.id,
            "observationLevel": "media",
            **dict(zip(("eventStart", "eventEnd"), times, strict=True)),
            **fields,
        }

    if not file.sightings:
        kind, person = "blank" if media.status == "ok" else "unknown", file.emptied_by or media.checked_by
        yield observation(media.id, 0, media.duration, observationType=kind, **_by(person, media.bundle)), None
    for seen in file.sightings:
        times = seen.row.boxes[0].t, seen.row.boxes[-1].t
        further = list(seen.named)
        own = further.pop(0) if seen.has_own_name else None
        kind, taxon = _kind(seen)
        fields = {
            "observationType": kind,
            **_bounds(seen),
            **_animal(taxon, own, media.taken_at),
            **_classification(seen, own),
        }
        yield observation(f"s{seen.row.id}", *times, **fields), taxon
        for who in further:
            fields = {
                "observationType": "animal",
                **_animal(APE_TAXA[who.species], who, media.taken_at),
                **_classification(seen, who),
            }
            yield observation(f"s{seen.row.id}-{who.id}", *times, **fields), APE_TAXA[who.species]


def _event_observations(visit: Visit, files: list[ExportedFile]) -> Iterator[Fields]:
    """One for each species. A visit that paired cameras saw goes with the deployment of its first file."""
    assert visit.start
    assert visit.end
    first, stint = files[0].row, _stint_of(files[0])
    event = {
        "deploymentID": stint.id,
        "eventID": visit.id,
        "eventStart": _zoned(visit.start, stint),
        "eventEnd": _zoned(visit.end, stint),
        "observationLevel": "event",
    }
    if not visit.observations:
        is_blank = visit.checked_by or all(file.row.status == "ok" for file in files)
        person = visit.checked_by or next(filter(None, (file.emptied_by for file in files)), None)
        kind = "blank" if is_blank else "unknown"
        yield event | {"observationID": f"v{visit.id}", "observationType": kind, **_by(person, first.bundle)}
    sightings = {seen.row.id: seen for file in files for seen in file.sightings}
    for each in visit.observations:
        own, details = [sightings[vote.id] for vote in each.votes], each.details
        kind, taxon = _kind(own[0])
        named = {who for seen in own for who in seen.named}
        count = details.get("count") or max(each.count, len(named))
        fields = _animal(taxon, named.pop() if len(named) == count == 1 else None, visit.start)
        said = {"sex": details.get("sex"), "lifeStage": _life_stage(details.get("age_class"))}
        person = each.decided_by or next((by for seen in own for by in seen.named.values() if by), None)
        yield {
            **event,
            "observationID": f"v{min(vote.id for vote in each.votes)}",
            "observationType": kind,
            **fields,
            "count": count,
            **{name: None if value == MIXED else value for name, value in said.items() if value},
            "behavior": details.get("behaviour"),
            "observationComments": details.get("note"),
            **(_by(person, "") if person else _classification(own[0], None)),
        }


def _by(person: str | None, bundle: str) -> Fields:
    return {"classificationMethod": "human" if person else "machine", "classifiedBy": person or bundle}


def _life_stage(age_class: str | None) -> str | None:
    return _LIFE_STAGES.get(age_class or "", age_class)


def _stint_of(file: ExportedFile) -> Stint:
    assert file.period
    return Stint(file.period.deployment, *next(span for span in file.period.working if file.row.taken_at < span[1]))


def _kind(seen: ExportedSighting) -> tuple[str, Taxon | None]:
    return {"person": ("human", HUMAN), "vehicle": ("vehicle", None)}.get(seen.kind, ("animal", seen.taxon))


def _animal(taxon: Taxon | None, who: Individual | None, at: datetime) -> Fields:
    fields: Fields = {"scientificName": scientific_name(taxon), "count": 1} if taxon else {}
    if who:
        fields |= {
            "individualID": who.name,
            "sex": who.sex,
            "lifeStage": _life_stage(age_class_on(who, at.date())),
        }
    return fields


def _classification(seen: ExportedSighting, who: Individual | None) -> Fields:
    if person := seen.named[who] if who else seen.row.corrected_by:
        return _by(person, "")
    score = None if seen.label_score is None else round(min(max(seen.label_score, 0), 1), 3)
    return _by(None, seen.row.labelled_by) | {"classificationProbability": score}


def _bounds(seen: ExportedSighting) -> Fields:
    if seen.row.labelled_by == BY_HAND and seen.row.boxes[0].box == WHOLE_FRAME:
        return {}
    box = [round(value, 4) for value in max(seen.row.boxes, key=lambda each: each.score).box.clipped()]
    return dict(zip(BOX_COLUMNS, box, strict=True)) if min(box[2:]) > 0 else {}


def _package(source: ExportSource, days: tuple[date, date], taxa: set[Taxon]) -> Fields:
    options = source.options
    longitudes, latitudes = zip(*(_position(source, each.deployment) for each in source.stints()), strict=True)
    west, south, east, north = min(longitudes), min(latitudes), max(longitudes), max(latitudes)
    table = {"profile": "tabular-data-resource", "format": "csv", "mediatype": "text/csv", "encoding": "utf-8"}
    by_name = {scientific_name(taxon): taxon for taxon in sorted(taxa, key=lambda each: (each.is_animal, each))}
    contact = {"title": options.contact or source.actor, "role": "contact"}
    return {
        "profile": f"{STANDARD}/camtrap-dp-profile.json",
        "created": f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}",
        "title": options.title,
        "contributors": [contact | ({"email": options.email} if options.email else {})],
        "licenses": [{"name": options.licence, "scope": scope} for scope in ("data", "media")],
        "gbifIngestion": {"observationLevel": "event"},
        "sources": [{"title": "panthoot", "version": __version__}],
        "project": {
            "title": options.title,
            "samplingDesign": options.design,
            "captureMethod": ["activityDetection"],
            "individualAnimals": bool(source.individuals),
            "observationLevel": ["media", "event"],
        },
        **({} if options.exact else {"coordinatePrecision": ROUNDED_DEGREES}),
        "spatial": {
            "type": "Polygon",
            "bbox": [west, south, east, north],
            "coordinates": [[[west, south], [east, south], [east, north], [west, north], [west, south]]],
        },
        "temporal": {"start": str(days[0]), "end": str(days[1])},
        "taxonomic": [_taxonomic(name, taxon) for name, taxon in sorted(by_name.items())],
        "resources": [
            *(
                {"name": name, "path": f"{name}.csv", **table, "schema": f"{STANDARD}/{name}-table-schema.json"}
                for name in COLUMNS
            ),
            {"name": "individuals", "path": "individuals.csv", **table, "schema": _INDIVIDUALS},
        ],
    }


def _taxonomic(name: str, taxon: Taxon) -> Fields:
    """camtrapR needs a vernacular name. One that is known only from an import has no other than its scientific name."""
    rank = {"taxonRank": ("kingdom", *RANKS)[len(taxon.lineage)]} if taxon.is_animal else {}
    return {"scientificName": name, **rank, "vernacularNames": {"eng": taxon.name}}


def _position(source: ExportSource, deployment: Deployment) -> Position:
    position = position_of(deployment, exact=source.options.exact)
    assert position
    return position


def _zoned(at: datetime, stint: Stint) -> str:
    zone = timezone(timedelta(minutes=stint.deployment.utc_offset or 0))
    return at.replace(tzinfo=zone).isoformat(timespec="seconds")
