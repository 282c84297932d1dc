from functools import cache

import pytest
from sqlalchemy import func, select
from support.browsing import parts, signed_in
from support.painted import painted_models
from support.samples import Population, animal, ape, deliver, jpeg, other, report, sure, taxon, unsure

from panthoot_cloud.decisions.catalogue import Catalogue
from panthoot_cloud.decisions.changes import undo
from panthoot_cloud.species import fits as module
from panthoot_cloud.species.refiner import Refiner
from panthoot_cloud.store.tables import Face, Sighting
from panthoot_core.protocol.messages import PictureMessage
from panthoot_core.species.taxonomy import BLANK

LOOKS = Population(3, nuisance=0.2)


@pytest.fixture(autouse=True)
def _same_looks(monkeypatch):
    """Whichever tests ran before."""
    monkeypatch.setitem(globals(), "LOOKS", Population(3, nuisance=0.2))


def animals(label, look, count):
    return [animal(vector, label) for vector in LOOKS.faces([look] * count)]


def fill(store, *coarse):
    """The coarse sightings get the first ids."""
    deliver(store, report(1, *coarse), report(2, *animals(sure("chimpanzee"), 0, 25), *animals(sure("impala"), 1, 25)))
    with store.reading() as session:
        ape = session.scalar(select(func.min(Sighting.id)).where(Sighting.label == "chimpanzee"))
    Catalogue(store, "bo").correct([ape], taxon("chimpanzee"))
    return Refiner(store, "neighbours", 0.95)


def label(store, sighting=1):
    with store.reading() as session:
        found = session.get_one(Sighting, sighting)
        return found.label, found.first_label, found.stage, found.corrected_by


def test_a_sighting_is_refined_and_keeps_its_first_label_and_its_face_follows(any_store):
    (coarse,) = animals(unsure(), 0, 1)
    fill(
        any_store, coarse.model_copy(update={"face_tracks": ape([1, 0]).face_tracks}), other("person", "person")
    ).catch_up()
    assert label(any_store) == ("chimpanzee", "animal", "neighbours", None)
    assert label(any_store, 2) == ("person", "person", None, None)
    with any_store.reading() as session:
        assert session.scalar(select(Face.species)) == "chimpanzee"


def test_a_correction_outlives_refits_and_a_new_analysis_until_it_is_undone(any_store):
    coarse = animals(unsure(), 0, 1)
    refiner, catalogue = fill(any_store, *coarse), Catalogue(any_store, "ada")
    catalogue.correct([1], taxon("gorilla"))
    refiner.catch_up()
    assert label(any_store) == ("gorilla", "animal", None, "ada")
    undo(any_store, "ada")
    refiner.catch_up()
    assert label(any_store) == ("chimpanzee", "animal", "neighbours", None)

    catalogue.correct([1], taxon("gorilla"))
    deliver(any_store, report(1, *coarse, revision=2))
    refiner.catch_up()
    assert label(any_store) == ("gorilla", "animal", None, "ada")


def test_a_refinement_is_taken_back_when_its_anchors_are_corrected(store):
    (refiner := fill(store, *animals(unsure(), 0, 1))).catch_up()
    Catalogue(store, "ada").correct(range(2, 27), taxon("gorilla"))
    refiner.catch_up()
    assert label(store)[0] == "gorilla"


def test_naming_an_ape_makes_it_an_anchor_of_its_species(any_store):
    apes = [
        each.model_copy(update={"face_tracks": ape([1, 0], [t]).face_tracks})
        for t, each in enumerate(animals(unsure(), 2, 20))
    ]
    refiner = fill(any_store, *animals(unsure(), 2, 1), *apes)
    Catalogue(any_store, "ada").name(range(1, 21), "Bobo", "gorilla")
    refiner.catch_up()
    assert label(any_store)[0] == "gorilla"


def test_reports_and_corrections_land_in_the_middle_of_a_refit(store, monkeypatch):
    def slow_fit(*arguments, fit=module.fit):
        deliver(store, report(3, other()))
        Catalogue(store, "ada").correct([1], taxon("gorilla"))
        return fit(*arguments)

    monkeypatch.setattr(module, "fit", slow_fit)
    fill(store, *animals(unsure(), 0, 1)).catch_up()
    assert (label(store)[0], label(store, 52)[0]) == ("gorilla", "deer")


def test_vectors_of_two_embedders_are_never_compared(store):
    coarse = report(0, *animals(unsure(), 0, 1))
    deliver(
        store, coarse.model_copy(update={"findings": coarse.findings.model_copy(update={"species_space": "other"})})
    )
    fill(store).catch_up()
    assert label(store)[0] == "animal"


@pytest.fixture
def reviewer(store):
    coarse = [animals(unsure(lion=0.3, leopard=0.2), 2, 1)[0] for _ in range(12)]
    (refiner := fill(store, *coarse, *animals(unsure(), 0, 1))).catch_up()
    (hq := parts(store)).refiner = refiner
    return signed_in(hq)


def test_what_stays_coarse_comes_with_suggestions_and_can_be_corrected(reviewer):
    def correct(**body):
        return reviewer.post("/api/v1/species/correct", json={"sightings": [9]} | body).status_code

    first, *rest = reviewer.get("/api/v1/species/review", params={"label": "mammal", "like": 9}).json()
    assert (first["sighting"]["id"], len(rest)) == (9, 11)
    assert [each["label"] for each in first["suggestions"]][:2] == ["lion", "leopard"]
    assert [correct(label="okkapi"), correct(label="deer", sightings=[999]), correct(label="Impala")] == [422, 404, 200]
    assert correct(label="<b>okapi", lineage=["Mammalia", "Artiodactyla", "Giraffidae"]) == 200
    assert len(reviewer.get("/api/v1/species/review?label=mammal").json()) == 11
    page = reviewer.get("/", params={"label": "<b>okapi"}).text
    assert ("Corrected by admin from “animal”" in page, "<b>okapi" in page) == (True, False)


def test_the_live_page_says_what_a_label_was_refined_from(store):
    fill(store, *animals(unsure(), 0, 1)).catch_up()
    assert "Refined from “animal”" in signed_in(parts(store)).get("/").text


def test_corrections_made_under_another_embedder_go_on_teaching_from_their_pictures(any_store):
    earlier = report(1, *animals(unsure(), 0, 20), found={"species_space": "earlier"})
    pictures = [PictureMessage(media=earlier.media, revision=1, track=track, jpeg=jpeg("deer")) for track in range(20)]
    later = [animal([0, 1, 0], unsure()), *[animal([1, 0, 0], sure("chimpanzee"))] * 20]
    deliver(any_store, earlier, *pictures, report(2, *later))
    Catalogue(any_store, "ada").correct(range(1, 21), taxon("bongo"))
    Refiner(any_store, "neighbours", 0.95, cache(painted_models)).catch_up()
    assert label(any_store, 21) == ("bongo", "animal", "neighbours", None)
    assert label(any_store, 1) == ("bongo", "animal", None, "ada")


@pytest.mark.parametrize(("answers", "expected"), [(1, "animal"), (12, "blank")])
def test_one_answer_makes_nothing_else_blank(store, answers, expected):
    refiner = fill(store, *animals(unsure(), 2, 20))
    Catalogue(store, "ada").correct(range(2, 2 + answers), BLANK)
    refiner.catch_up()
    assert label(store)[0] == expected


@pytest.mark.parametrize(("space", "expected"), [("species-1", "impala"), ("earlier", "bobcat")])
def test_the_labels_of_an_earlier_embedder_stay(store, space, expected):
    tracks = (
        *animals(unsure(taxon("bobcat"), bobcat=0.4, impala=0.3), 1, 1),
        *animals(sure("impala"), 1, 30),
        *animals(sure("lion"), 0, 30),
    )
    deliver(store, report(1, *tracks, found={"species_space": space}))
    Refiner(store, "neighbours", 0.95, cache(painted_models)).catch_up()
    assert label(store)[0] == expected
