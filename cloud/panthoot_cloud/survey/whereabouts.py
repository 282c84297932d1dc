"""The places at which people have confirmed an individual."""

from collections import Counter
from typing import Any

import numpy as np

from panthoot_cloud.survey.cameras.positions import position_of
from panthoot_cloud.survey.figures import Place
from panthoot_cloud.survey.records import Records


def places_of(records: Records, individual: int, *, exact: bool) -> list[Place]:
    """Each with the count of its sightings there, the most visited first."""
    named = records.named
    own = named.is_confirmed & (named.individual == individual)
    camera, time = named.camera[own], named.time[own]
    cameras, counts = set(camera.tolist()), Counter[str]()
    positions: dict[str, dict[str, Any]] = {}
    for period in records.periods:
        if (deployment := period.deployment).camera_id in cameras:
            there = time[camera == deployment.camera_id]
            start, end = (np.datetime64(each, "s") for each in (deployment.start, period.end))
            counts[deployment.place] += int(((there >= start) & (there < end)).sum())
            if position := position_of(deployment, exact=exact):
                positions.setdefault(deployment.place, position._asdict())
    return [
        Place(name=name, detections=count, in_effort=count, days=0, per_100_days=None, **positions.get(name, {}))
        for name, count in (+counts).most_common()
    ]
