"""Names without a face, and the search for a face that a station did not look for."""

import hashlib

from support.browsing import match_faces
from support.painted import paint
from support.samples import BOX, ape, column, deliver, other, report

from panthoot_agent.intake.originals import original_picture
from panthoot_cloud.individuals.appearances import CONFIRMED, MATCHED
from panthoot_cloud.ingest.face_search import FaceSearch
from panthoot_cloud.privacy.originals import open_requests, store_original
from panthoot_cloud.store.tables import Face, Individual, Match, Sighting
from panthoot_core.vision.boxes import Box

BESIDE = Box(0.8, 0.1, 0.1, 0.1)


def name(client, sighting, who="Fifi", **headers):
    return client.post(f"/api/v1/sightings/{sighting}/individual", json={"name": who}, headers=headers)


def relabel(client, sighting, label):
    return client.post("/api/v1/species/correct", json={"sightings": [sighting], "label": label})


def pairs(hq, query):
    with hq.store.reading() as session:
        return sorted(map(tuple, session.execute(query)))


def test_a_name_is_a_capture_that_outlasts_analysis_and_merging_and_enrols_no_face(hq, admin):
    deliver(hq.store, report(1, ape([1, 0])), report(2, ape([0, 1])), report(3, other(label="animal")))
    name(admin, 1).raise_for_status()
    name(admin, 2, "Flo").raise_for_status()
    name(admin, 3, " fifi").raise_for_status()
    deliver(hq.store, report(3, other(label="deer"), revision=2))
    assert (column(hq.store, Face.verdict), set(column(hq.store, Sighting.label))) == ([None, None], {"chimpanzee"})
    assert [each["id"] for each in admin.get("/api/v1/sightings?individual=1").json()] == [3, 1]
    assert "named by admin" in admin.get("/sightings/3").text

    admin.post("/api/v1/individuals/1/merge", json={"into": 2}).raise_for_status()
    assert pairs(hq, CONFIRMED) == [(1, 2), (2, 2), (3, 2)]
    assert admin.post("/api/v1/actions/undo", json={"action": 2}).status_code == 409
    for _ in range(2):
        admin.post("/api/v1/actions/undo").raise_for_status()
    assert (pairs(hq, CONFIRMED), admin.get("/api/v1/sightings/3").json()["label"]) == ([(1, 1), (2, 2)], "deer")


def test_a_name_overrules_the_machines_match(hq, admin):
    deliver(hq.store, report(1, ape([1, 0])), report(2, ape([1, 0])))
    admin.post("/api/v1/faces/name", json={"faces": [1], "name": "Flo"})
    with hq.store.writing() as session:
        session.add(Match(face_id=2, catalogue_version=9, matcher="", decision="known", individual_id=1, candidates=[]))
    assert pairs(hq, MATCHED) == [(2, 1)]
    name(admin, 2).raise_for_status()
    with hq.store.writing() as session:
        session.merge(
            Match(face_id=2, catalogue_version=9, matcher="", decision="known", individual_id=1, candidates=[])
        )
    assert pairs(hq, MATCHED) == []


def test_a_name_that_contradicts_what_is_known_is_refused(hq, admin):
    deliver(hq.store, report(1, ape([1, 0]), other(box=BESIDE)), report(2, other("person", "person"), other()))
    assert "first label the sighting" in name(admin, 2).json()["detail"]
    name(admin, 1).raise_for_status()
    refused = [
        name(admin, 2),
        name(admin, 3),
        name(admin, 1, "Flo", **{"Panthoot-Seen": "0"}),
        relabel(admin, 1, "deer"),
        admin.post("/api/v1/faces/name", json={"faces": [1], "name": "Flo"}),
    ]
    causes = "in one frame", "hidden as a person", "Since you last looked", "is named Fifi", "by its body"
    assert [cause in each.json()["detail"] for each, cause in zip(refused, causes, strict=True)] == [True] * 5
    assert column(hq.store, Individual.name) == ["Fifi"]
    relabel(admin, 1, "person").raise_for_status()
    assert pairs(hq, CONFIRMED) == []


def test_relabelling_as_an_ape_finds_its_face_unless_a_person_is_in_the_file(hq, admin, tmp_path):
    paint(("ape", BOX), ("face", (0.4, 0.3, 0.2, 0.2))).save(photo := tmp_path / "a.png")
    deliver(hq.store, report(1, other(), media=hashlib.sha256(photo.read_bytes()).hexdigest()))
    deliver(hq.store, report(2, other(), other("person", "person", BESIDE)))
    for sighting in (1, 2):
        relabel(admin, sighting, "chimpanzee").raise_for_status()
    assert admin.get("/api/v1/sightings/1").json()["awaits_face"]
    with hq.store.writing() as session:
        ((station, request),) = open_requests(session)
        store_original(session, station, original_picture(request, [photo]))
    for _ in range(2):
        FaceSearch(hq.store, hq.models).catch_up()
    match_faces(hq)
    (face,) = admin.get("/api/v1/faces?state=unreviewed").json()
    assert (face["sighting"], face["species"], admin.get(face["picture"]).status_code) == (1, "chimpanzee", 200)
    ((seen,),) = column(hq.store, Face.boxes)
    assert abs(seen.box.x + seen.box.width / 2 - 0.5) < 0.02
    assert not admin.get("/api/v1/sightings/1").json()["awaits_face"]
