import threading
import time
from collections import Counter

import pytest
from support.browsing import parts, signed_in
from support.samples import Population, animal, ape, deliver, jpeg, other, report, sure, unsure

from panthoot_cloud.decisions.catalogue import Catalogue
from panthoot_cloud.species.asking import is_wanted
from panthoot_cloud.species.reading import read_site
from panthoot_cloud.store.tables import Sighting
from panthoot_core.protocol.messages import PictureMessage
from panthoot_core.species.site_list import SiteList

LOOKS = Population(3, nuisance=0.1)
TRUTH = ["puma", "deer", "Bassariscus astutus"]
API = "/api/v1/species"


def survey(hq):
    """Sighting n has look n % 3. A third are surely and wrongly bobcats."""
    labels = [sure("bobcat"), unsure(), unsure()]
    tracks = [animal(LOOKS.faces([n % 3])[0], labels[n % 3]) for n in range(1, 91)]
    sent = report(1, *tracks, other("person", "person"))
    pictures = [PictureMessage(media=sent.media, revision=1, track=track, jpeg=jpeg("deer")) for track in range(90)]
    hq.models().site = SiteList.named(None)
    deliver(hq.store, sent, *pictures)
    hq.refiner.catch_up()


@pytest.fixture
def hq(store):
    survey(hq := parts(store))
    return hq


def labels(hq):
    with hq.store.reading() as session:
        return [{session.get_one(Sighting, n).label for n in range(1, 91) if n % 3 == look} for look in range(3)]


def is_new(hq):
    with hq.store.reading() as session:
        return is_wanted(session)


def asked(client, **paging):
    return [each["sighting"]["id"] for each in client.get(f"{API}/questions", params=paging).json()]


def answer(client, sighting, label, **more):
    return client.post(f"{API}/correct", json={"sightings": [sighting], "label": label, **more})


def test_forty_answers_in_everyday_words_label_the_survey(hq):
    client = signed_in(hq, "reviewer")
    assert client.get(f"{API}/progress").json()["is_enough"] is False
    assert is_new(hq)
    for _ in range(40):
        (sighting,) = asked(client, limit=1)
        answer(client, sighting, TRUTH[sighting % 3]).raise_for_status()
    hq.refiner.catch_up()
    assert labels(hq) == [{"mountain lion"}, {"deer"}, {"ringtail"}]
    assert not is_new(hq)
    progress = client.get(f"{API}/progress").json()
    assert (progress["answers"], progress["is_enough"], progress["right"] > 0.95) == (40, True, True)
    assert client.get(f"{API}/questions").json()[0]["suggestions"][0]["score"] > 0.9


def test_named_faces_are_no_answers(hq):
    looks = {"species_vector": animal(LOOKS.faces([0])[0], unsure()).species_vector}
    deliver(hq.store, *(report(n, ape([1, 0]).model_copy(update=looks)) for n in range(2, 47)))
    Catalogue(hq.store, "ana").name(range(1, 46), "Akwaba")
    hq.refiner.catch_up()
    progress = signed_in(hq).get(f"{API}/progress").json()
    assert (progress["sightings"], progress["answers"], progress["is_enough"]) == (135, 0, False)


def test_questions_page_and_leave_out_people_and_what_is_answered(any_store):
    survey(hq := parts(any_store))
    client = signed_in(hq, "reviewer")
    every = asked(client)
    assert (sorted(every), asked(client, offset=2, limit=3)) == ([*range(1, 91)], every[2:5])
    answer(client, every[0], "animal")
    assert sorted(asked(client)) == sorted(every[1:])


def test_a_running_hq_follows_answers_and_their_undoing_without_waiting_for_its_turn(hq, monkeypatch):
    monkeypatch.setattr("panthoot_cloud.background.DutyCycle.is_due", False)
    client, stop = signed_in(hq, "reviewer"), threading.Event()
    (thread := threading.Thread(target=hq.refiner.run, args=[stop])).start()

    def comes(label):
        deadline = time.monotonic() + 60
        while labels(hq)[1] != {label} and time.monotonic() < deadline:
            time.sleep(0.05)
        return labels(hq)[1] == {label}

    try:
        client.post(f"{API}/correct", json={"sightings": [*range(1, 30, 3)], "label": "okapi"})
        assert comes("okapi")
        client.post("/api/v1/actions/undo", json={}).raise_for_status()
        assert comes("animal")
    finally:
        stop.set()
        thread.join()


def test_many_at_once_finds_a_label_although_its_counts_are_out_of_date(hq, monkeypatch):
    monkeypatch.setattr(hq.unjudged, "get", Counter)
    assert 'class="tick"' in signed_in(hq, "reviewer").get("/species?label=").text


def test_an_unknown_name_is_met_with_near_ones_and_is_taken_with_its_group(hq):
    client = signed_in(hq, "reviewer")
    assert "'raccoon'" in answer(client, 1, "racoon").json()["detail"]
    assert answer(client, 1, "saola", group="beasts").is_client_error
    assert [answer(client, 1, "Saola", group="bovidae").status_code, answer(client, 4, "saola").status_code] == [
        200,
        200,
    ]
    (offered,) = client.get(f"{API}/names", params={"typed": "sao"}).json()
    assert offered == {"name": "saola", "label": "saola", "lineage": ["mammalia", "artiodactyla", "bovidae"]}


def test_the_region_is_where_the_cameras_stand_until_a_person_says(any_store):
    survey(hq := parts(any_store))
    client = signed_in(hq)

    def known():
        with hq.store.reading() as session:
            foreign = {lineage[-1] for lineage in read_site(session, hq.models()).foreign}
        return client.get(f"{API}/progress").json()["regions"], foreign & {"onca", "pardus"}

    assert known() == ([], set())
    peru = {"camera": "ridge", "start": "2026-01-01", "utc_offset": "-5", "latitude": "-12.6", "longitude": "-70.1"}
    client.post("/api/v1/deployments", json=peru).raise_for_status()
    assert known() == (["neotropics"], {"pardus"})
    assert client.post(f"{API}/region", json={"name": "atlantis"}).is_client_error
    client.post(f"{API}/region", json={"name": "african-forest"}).raise_for_status()
    assert known() == (["african-forest"], {"onca"})
    client.post("/api/v1/actions/undo", json={}).raise_for_status()
    assert known() == (["neotropics"], {"pardus"})
    hq.models().site = SiteList.named("europe")
    assert known() == (None, set())
