import random
from datetime import datetime, timedelta

import numpy as np
import pytest
from support.browsing import parts, signed_in
from support.samples import deliver, media_id, report

from panthoot_cloud.store.tables import Media
from panthoot_cloud.visits.arrays import every_visit, moments
from panthoot_cloud.visits.reader import VisitReader
from panthoot_cloud.visits.search import latest_visits

NOON = datetime(2026, 3, 2, 12)


@pytest.mark.parametrize("seed", range(3))
def test_figures_find_the_same_visits_as_pages(any_store, seed):
    chance, admin = random.Random(seed), signed_in(parts(any_store))
    for number in range(80):
        at, seconds = NOON + timedelta(seconds=60 * chance.randrange(250)), chance.choice([0, 0, 0, 60, 60.5, 400])
        deliver(any_store, report(number, at=str(at), camera=chance.choice("abc"), found={"duration": seconds}))
    for camera, start, end in (("a", "13:00", "15:00"), ("b", "12:30", "16:00")):
        stay = {"camera": camera, "place": "Fig", "start": f"2026-03-02 {start}", "end": f"2026-03-02 {end}"}
        admin.post("/api/v1/deployments", json=stay).raise_for_status()
    with any_store.writing() as session:
        for number in chance.sample(range(80), 40):
            media = session.get(Media, media_id(number))
            media.starts_visit, media.joined_to = chance.random() < 0.3, media_id(chance.randrange(80))

    with any_store.reading() as session:
        arrays, visits = every_visit(reader := VisitReader(session)), latest_visits(reader, None, 100)
    assert len(arrays.start) == len(visits) > 20
    for visit in visits:
        cameras, times = zip(*((file.camera, file.start) for file in visit.files), strict=True)
        rows = np.searchsorted(arrays.files, moments(np.array(cameras), np.array(times, "M8[s]")))
        (number,) = set(arrays.of_file[rows])
        assert (arrays.start[number], arrays.end[number]) == (visit.start, visit.end.replace(microsecond=0))
