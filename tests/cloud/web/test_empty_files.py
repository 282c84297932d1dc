"""Looking at the files in which nothing was found, and adding what was missed."""

import pytest
from support.samples import BOX, column, deliver, media_id, other, preview, report

from panthoot_cloud.sightings.empty_files import MissRate
from panthoot_cloud.store.tables import EmptyFile, Sighting


def empty(hq, *numbers):
    for number in numbers:
        deliver(hq.store, report(number, found={"near_miss": number / 100}), preview(number))


def listed(client, query):
    return [each["id"] for each in client.get(f"/api/v1/media{query}").raise_for_status().json()]


def ids(*numbers):
    return list(map(media_id, numbers))


def add(client, number, label="deer", **fields):
    return client.post(f"/api/v1/media/{media_id(number)}/sightings", json={"label": label, **fields})


def test_the_lists_hold_readable_files_without_a_sighting(hq, admin):
    deliver(hq.store, report(1, other()), report(2, found={"status": "unreadable"}))
    deliver(hq.store, preview(9), report(9, found={"near_miss": 0.09}))
    empty(hq, 3, 5, 4)
    deliver(hq.store, report(4, other(), revision=2))
    assert listed(admin, "?empty=true") == ids(5, 3, 9)
    assert listed(admin, f"?empty=true&before={media_id(5)}&limit=1") == ids(3)
    assert listed(admin, f"?before={media_id(9)}") == ids(2, 1)
    assert listed(admin, "/unchecked") == ids(9, 5, 3)
    assert admin.get(admin.get("/api/v1/media/unchecked").json()[0]["picture"]).status_code == 200


def test_a_missed_animal_reaches_the_figures_until_it_is_undone(hq, admin):
    deliver(hq.store, report(1, other()))
    empty(hq, 2)
    add(admin, 2, box=BOX).raise_for_status()
    add(admin, 2).raise_for_status()
    hq.records.refresh()
    assert (listed(admin, "?empty=true"), admin.get("/api/v1/survey").json()["detections"]) == ([], 2)
    assert all(admin.get(each["picture"]).is_success for each in admin.get("/api/v1/sightings").json()[:2])
    for page in ("/", "/sightings/2", "/log", f"/empty-files/{media_id(2)}"):
        assert admin.get(page).status_code == 200
    for _ in range(2):
        admin.post("/api/v1/actions/undo").raise_for_status()
    assert (column(hq.store, Sighting.id), listed(admin, "/unchecked")) == ([1], ids(2))


@pytest.mark.parametrize("fields", [{"box": BOX}, {}])
def test_a_missed_animal_outlasts_a_new_analysis_and_is_not_doubled_by_one_that_finds_it(hq, admin, fields):
    deliver(hq.store, report(1, other()))
    empty(hq, 2)
    add(admin, 2, **fields).raise_for_status()
    for later in (report(2, revision=2), report(2, other(label="animal"), revision=3)):
        deliver(hq.store, later)
        assert column(hq.store, Sighting.label) == ["deer", "deer"]
    admin.post("/api/v1/actions/undo").raise_for_status()
    assert sorted(column(hq.store, Sighting.label)) == ["animal", "deer"]


def test_what_cannot_have_been_missed_is_refused(hq, admin):
    empty(hq, 1)
    wrong = {"label": "blank"}, {"label": "unicorn"}, {"box": [1, 0, 0.5, 0.5]}, {"box": [0, 0, 0, 0]}, {"t": 5}
    assert [add(admin, 1, **{"label": "animal"} | each).status_code for each in wrong] == [409, 422, 422, 422, 409]
    assert (add(admin, 7, "animal").status_code, column(hq.store, Sighting.id)) == (404, [])


def test_a_check_follows_a_retagged_file_and_does_not_replace_an_unseen_one(hq, admin):
    empty(hq, 1)
    add(admin, 1, "animal").raise_for_status()
    late = admin.post("/api/v1/media/check", json={"media": ids(1)}, headers={"Panthoot-Seen": "0"})
    assert "added a missed animal" in late.json()["detail"]
    deliver(hq.store, report(2, revision=2, replaces=media_id(1)))
    assert (column(hq.store, EmptyFile.checked_by), column(hq.store, Sighting.media_id)) == (["admin"], ids(2))


def test_the_miss_rate_counts_only_what_was_drawn_at_random(hq, admin):
    empty(hq, *range(8))
    drawn = sorted(range(8), key=media_id)
    assert listed(admin, "/unchecked?order=random") == ids(*drawn)
    for suspect in (drawn[1], drawn[6]):
        add(admin, suspect, "animal").raise_for_status()
    assert admin.get("/api/v1/media/misses").json()["rate"] is None
    admin.post("/api/v1/media/check", json={"media": listed(admin, "/unchecked?order=random&limit=3")})
    misses = admin.get("/api/v1/media/misses").json()
    assert [misses[name] for name in ("unchecked", "sampled", "missed", "rate")] == [3, 4, 1, 0.25]
    assert "25.0%" in admin.get("/empty-files").text


def test_the_interval_is_wilsons():
    """Newcombe (1998), Statistics in Medicine 17, gives these."""
    assert (MissRate.of(263, 81)[2:], MissRate.of(20, 0)[2:]) == ((0.2553, 0.3662), (0.0, 0.1611))
