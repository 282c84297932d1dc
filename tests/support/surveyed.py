"""A simulated survey, as it reaches HQ: reports from a station, a deployment table, and a reviewer's names."""

from collections import defaultdict
from datetime import datetime, timedelta

import numpy as np
from pyproj import Proj

from panthoot_cloud.decisions.catalogue import Catalogue
from panthoot_cloud.decisions.survey_editor import SurveyEditor
from panthoot_cloud.ingest.reports import Ingestion
from panthoot_cloud.survey.sheets.columns import deployment_rows
from support.samples import ape, report

FIRST_DAY = datetime(2026, 3, 1)
_GRID = Proj(proj="aeqd", lon_0=-7.34567, lat_0=5.87654, ellps="WGS84")


def deployment_table(survey):
    days = survey.usage.shape[1]
    downtimes = (f"down{number}_from,down{number}_until" for number in ("", *range(2, 10)))
    rows = [",".join(["camera,latitude,longitude,start,end,utc_offset", *downtimes])]
    for place, position, usage in zip(survey.places, survey.positions, survey.usage, strict=True):
        longitude, latitude = _GRID(*position, inverse=True)
        stood = f"{place},{latitude:.7f},{longitude:.7f},{FIRST_DAY},{FIRST_DAY + timedelta(days - 1):%Y-%m-%d},0"
        down = [f"{FIRST_DAY + timedelta(int(day)):%Y-%m-%d}" for day in np.flatnonzero(usage == 0)]
        rows.append(",".join([stood, *(f"{day},{day}" for day in down + [""] * (9 - len(down)))]))
    return "\n".join(rows)


def send(store, survey, infants=()):
    """Each capture is a photo of one face. Those of one place and day are one visit."""
    faces, reports = defaultdict(list), []
    for number, (who, place, day) in enumerate(sorted(survey.captures), 1):
        at = FIRST_DAY + timedelta(day, hours=6 + (day * 7 + len(place)) % 12, seconds=number % 60)
        reports.append(report(number, ape([1, 0]), camera=place, path=f"{place}/{number}.jpg", at=str(at)))
        faces[who].append(number)
    with store.writing() as session:
        ingestion = Ingestion(session, [each.media for each in reports])
        for each in reports:
            ingestion.store_report("north", each)
        ingestion.finish()
    SurveyEditor(store, "ada").deploy(deployment_rows("t.csv", deployment_table(survey).encode()))
    catalogue = Catalogue(store, "ada")
    for number, (who, own) in enumerate(faces.items(), 1):
        catalogue.name(own, who)
        catalogue.describe(number, who, survey.sexes[who], "infant" if who in infants else "adult", "")
