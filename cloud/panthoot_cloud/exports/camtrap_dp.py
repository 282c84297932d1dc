"""Camtrap DP 1.0.2, with individuals, and with observations of both files and visits."""

import json
import mimetypes
import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta, timezone
from pathlib import Path
from typing import Any

from panthoot_cloud.exports.imported import imported_files
from panthoot_cloud.exports.source import (
    UNREVIEWED,
    ExportedFile,
    ExportedSighting,
    ExportSource,
    csv_table,
)
from panthoot_cloud.exports.visits import timed_visits
from panthoot_cloud.history.packages import BOX_COLUMNS, COLUMNS
from panthoot_cloud.individuals.ages import age_class_on
from panthoot_cloud.names import scientific_name
from panthoot_cloud.store.tables import Deployment, Individual
from panthoot_cloud.store.tables.sightings import BY_HAND
from panthoot_cloud.survey.cameras.deployments import Period
from panthoot_cloud.survey.cameras.positions import ROUNDED_DEGREES, ROUNDED_METRES, Position, position_of
from panthoot_cloud.visits.reader import Visit
from panthoot_cloud.visits.voting import MIXED
from panthoot_core import __version__
from panthoot_core.species.taxonomy import APE_TAXA, HUMAN, RANKS, Taxon
from panthoot_core.vision.boxes import WHOLE_FRAME

STANDARD = "https://raw.githubusercontent.com/tdwg/camtrap-dp/1.0.2"

_LIFE_STAGES = {"infant": "juvenile", "elderly": "adult"}
"""The standard has only juvenile, subadult and adult."""

Fields = dict[str, Any]


def write(source: ExportSource, folder: Path) -> None:
    source.require_deployments("latitude", "utc_offset")
    taxa: set[Taxon] = set()
    individuals: set[Individual] = set()
    doubtful: set[int] = set()
    with (
        csv_table(folder / "media.csv", COLUMNS["media"].split()) as add_media,
        csv_table(folder / "observations.csv", COLUMNS["observations"].split()) as add_observation,
    ):
        for visit, files in timed_visits(source):
            for file in files:
                deployment = _deployment_of(file)
                add_media(_media(file, deployment))
                for observation, taxon in _observations(file, deployment):
                    add_observation(observation | {"eventID": visit.id})
                    taxa |= {taxon} if taxon else set()
                for seen in file.sightings:
                    individuals |= seen.named.keys()
                    if seen.unreviewed:
                        source.count(UNREVIEWED, file)
                if file.time_is_guess:
                    doubtful.add(deployment.id)
            for observation in _event_observations(visit, files):
                add_observation(observation)
        for deployment, media, observations in imported_files(source):
            own = {"deploymentID": _deployment_id(deployment)}
            if media:
                add_media(media | own)
            for observation in observations:
                add_observation(observation | own)
                taxa |= {Taxon(name.lower())} if (name := observation.get("scientificName")) else set()
    with csv_table(folder / "deployments.csv", COLUMNS["deployments"].split()) as add:
        for period in source.periods:
            add(_deployment(source, period) | {"timestampIssues": str(period.deployment.id in doubtful).lower()})
    with csv_table(folder / "individuals.csv", ["individualID", "scientificName", "sex", "ageClass"]) as add:
        for who in sorted(individuals, key=lambda who: who.id):
            latin = scientific_name(APE_TAXA[who.species])
            add({"individualID": who.name, "scientificName": latin, "sex": who.sex, "ageClass": who.age_class})
    package = json.dumps(_package(source, taxa), indent=2, ensure_ascii=False)
    (folder / "datapackage.json").write_text(package, encoding="utf-8")
    if not source.options.exact:
        source.remarks.append(f"Positions are rounded to {ROUNDED_DEGREES} degrees.")


def _deployment(source: ExportSource, period: Period) -> Fields:
    deployment, (first, last) = period.deployment, source.options.span
    downtimes = "; ".join(f"{down} to {up}" for down, up in deployment.downtimes)
    return {
        "deploymentID": _deployment_id(deployment),
        "locationID": deployment.place,
        "locationName": deployment.place,
        **_position(source, deployment)._asdict(),
        "coordinateUncertainty": None if source.options.exact else ROUNDED_METRES,
        "deploymentStart": _zoned(max(deployment.start, first), deployment),
        "deploymentEnd": _zoned(min(period.end, last), deployment),
        "cameraID": f"{deployment.camera.station}/{deployment.camera.name}",
        "deploymentComments": downtimes and f"Not working: {downtimes}",
    }


def _media(file: ExportedFile, deployment: Deployment) -> Fields:
    path = file.path
    kind = mimetypes.types_map.get(path.suffix.lower(), "")
    family = "video/*" if file.row.duration else "image/*"
    return {
        "mediaID": file.row.id,
        "deploymentID": _deployment_id(deployment),
        "timestamp": _zoned(file.row.taken_at, deployment),
        "filePath": re.sub(r"\.(?=\.)|\s(?<! )", "_", str(path)),  # the standard forbids two dots in a row
        "filePublic": "false",
        "fileName": path.name,
        "fileMediatype": kind if kind.startswith(("image/", "video/")) else family,
    }


def _observations(file: ExportedFile, deployment: Deployment) -> Iterator[tuple[Fields, Taxon | None]]:
    """One for each sighting, and one more for each further individual on it, such as a carried infant."""
    media = file.row

    def observation(name: str, start: float, end: float, **fields: object) -> Fields:
        times = (_zoned(media.taken_at + timedelta(seconds=int(t)), deployment) for t in (start, end))
        return {
            "observationID": name,
            "deploymentID": _deployment_id(deployment),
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
    first, deployment = files[0].row, _deployment_of(files[0])
    event = {
        "deploymentID": _deployment_id(deployment),
        "eventID": visit.id,
        "eventStart": _zoned(visit.start, deployment),
        "eventEnd": _zoned(visit.end, deployment),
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
        yield {
            **event,
            "observationID": f"v{min(vote.id for vote in each.votes)}",
            "observationType": kind,
            **fields,
            "count": count,
            **{name: None if value == MIXED else value for name, value in said.items() if value},
            "behavior": details.get("behaviour"),
            "observationComments": details.get("note"),
            **(_by(each.decided_by, "") if each.decided_by else _classification(own[0], None)),
        }


def _by(person: str | None, bundle: str) -> Fields:
    return {"classificationMethod": "human" if person else "machine", "classifiedBy": person or bundle}


def _life_stage(age_class: str | None) -> str | None:
    return _LIFE_STAGES.get(age_class or "", age_class)


def _deployment_of(file: ExportedFile) -> Deployment:
    assert file.period
    return file.period.deployment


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


def _package(source: ExportSource, taxa: set[Taxon]) -> Fields:
    options, (first, last) = source.options, source.options.span
    longitudes, latitudes = zip(*(_position(source, period.deployment) for period in source.periods), strict=True)
    west, south, east, north = min(longitudes), min(latitudes), max(longitudes), max(latitudes)
    table = {"profile": "tabular-data-resource", "format": "csv", "mediatype": "text/csv", "encoding": "utf-8"}
    ranks: dict[str, Fields] = {scientific_name(taxon): {} for taxon in taxa} | {
        scientific_name(taxon): {"taxonRank": ("kingdom", *RANKS)[len(taxon.lineage)]}
        for taxon in taxa
        if taxon.is_animal
    }
    return {
        "profile": f"{STANDARD}/camtrap-dp-profile.json",
        "created": f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}",
        "title": options.title,
        "contributors": [{"title": source.actor, "role": "contact"}],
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
            "coordinates": [[[west, south], [east, south], [east, north], [west, north], [west, south]]],
        },
        "temporal": {
            "start": f"{max(first, min(period.deployment.start for period in source.periods)):%Y-%m-%d}",
            "end": f"{min(last, max(period.end for period in source.periods)) - timedelta(seconds=1):%Y-%m-%d}",
        },
        "taxonomic": [{"scientificName": name, **rank} for name, rank in sorted(ranks.items())],
        "resources": [
            *(
                {"name": name, "path": f"{name}.csv", **table, "schema": f"{STANDARD}/{name}-table-schema.json"}
                for name in COLUMNS
            ),
            {"name": "individuals", "path": "individuals.csv", "format": "csv", "encoding": "utf-8"},
        ],
    }


def _position(source: ExportSource, deployment: Deployment) -> Position:
    position = position_of(deployment, exact=source.options.exact)
    assert position
    return position


def _deployment_id(deployment: Deployment) -> str:
    """The same in every export, also after an edit."""
    return f"c{deployment.camera_id}-{deployment.start:%Y%m%dT%H%M%S}"


def _zoned(at: datetime, deployment: Deployment) -> str:
    return at.replace(tzinfo=timezone(timedelta(minutes=deployment.utc_offset or 0))).isoformat(timespec="seconds")
