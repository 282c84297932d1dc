"""Faces are matched whatever the machine called the animal, and then settle what it is."""

import pytest
from support.painted import face_embedder, painted_models
from support.samples import ape, deliver, report, taxon, unsure

from panthoot_cloud.decisions.catalogue import Catalogue
from panthoot_cloud.decisions.changes import undo
from panthoot_cloud.individuals.galleries import Galleries
from panthoot_cloud.individuals.identifier import Identifier
from panthoot_cloud.species.refiner import Refiner
from panthoot_cloud.store.tables import Face, Individual, Sighting
from panthoot_core.species.site_list import SiteList
from panthoot_core.species.taxonomy import GREAT_APE, MAMMAL

FIFI, NEARLY_FIFI, KOKO, STRANGER = [1, 0, 0], [1, 0.4, 0], [0, 1, 0], [0, 0, 1]


def seen(number, face, label, **top_five):
    """No two bodies look alike."""
    return ape(face).model_copy(
        update={
            "label": label.name,
            "lineage": label.lineage,
            "top_five": tuple(unsure(**top_five).top_five),
            "species_vector": bytes(each == number for each in range(8)),
        }
    )


class Hq:
    def __init__(self, store):
        self.store, self.catalogue, self.models = store, Catalogue(store, "ada"), painted_models()
        self.models.site = SiteList.named(None)
        (embedder := face_embedder("faces-1", ["deer"])).entry.same_above = 0.8
        self.identifier = Identifier(store, embedder, Galleries("fitted"))
        self.refiner = Refiner(store, "neighbours", 0.95, lambda: self.models)
        self.files = 0

    def see(self, face, label, **top_five):
        self.files += 1
        deliver(self.store, report(self.files, seen(self.files, face, label, **top_five)))
        return self.files

    def verdict(self, number):
        """The sighting's label and stage, and its face's decision and candidates."""
        for _ in range(2):
            self.identifier.catch_up()
            self.refiner.catch_up()
        with self.store.reading() as session:
            sighting, match = session.get_one(Sighting, number), session.get_one(Face, number).match
            names = [session.get_one(Individual, who).name for who, _ in match.candidates]
            return sighting.label, sighting.stage, match.decision, names


@pytest.fixture
def hq(any_store):
    hq = Hq(any_store)
    hq.catalogue.name([hq.see(FIFI, taxon("chimpanzee"))], "Fifi")
    return hq


@pytest.mark.parametrize("label", [MAMMAL, GREAT_APE, taxon("gorilla"), taxon("mandrill")])
def test_a_close_match_names_a_face_under_any_label_and_settles_the_species(hq, label):
    assert hq.verdict(hq.see([1, 0, 0], label)) == ("chimpanzee", "face", "known", ["Fifi"])


def test_a_match_against_the_stations_label_must_be_closer_than_one_that_agrees(hq):
    assert hq.verdict(hq.see(NEARLY_FIFI, taxon("chimpanzee"))) == ("chimpanzee", None, "known", ["Fifi"])
    assert hq.verdict(hq.see(NEARLY_FIFI, taxon("gorilla"))) == ("gorilla", None, "unsure", ["Fifi"])


def test_only_a_persons_label_rules_a_gallery_out(hq):
    hq.catalogue.name([hq.see(KOKO, taxon("gorilla"))], "Koko")
    face = hq.see(NEARLY_FIFI, taxon("chimpanzee"))
    assert hq.verdict(face)[3] == ["Fifi", "Koko"]
    hq.catalogue.correct([face], taxon("chimpanzee"))
    assert hq.verdict(face)[3] == ["Fifi"]
    hq.catalogue.correct([face], taxon("gorilla"))
    assert hq.verdict(face)[3] == ["Koko"]
    hq.catalogue.correct([face], GREAT_APE)
    assert hq.verdict(face)[3] == ["Fifi", "Koko"]


def test_a_face_that_two_galleries_claim_gets_no_name(hq):
    hq.catalogue.name([hq.see(FIFI, taxon("gorilla"))], "Koko")
    assert hq.verdict(hq.see(FIFI, GREAT_APE))[:3] == ("great ape", None, "unsure")


def test_a_label_that_came_from_a_match_goes_with_it(hq):
    face = hq.see(FIFI, taxon("gorilla"))
    assert hq.verdict(face)[0] == "chimpanzee"
    hq.catalogue.reject([face], 1)
    assert hq.verdict(face)[:2] == ("gorilla", None)


def test_the_catalogues_only_ape_is_the_default_until_there_is_a_second(hq):
    face, likely_gorilla = hq.see(STRANGER, MAMMAL), hq.see(KOKO, GREAT_APE, gorilla=0.6, chimpanzee=0.3)
    assert hq.verdict(face)[:3] == ("chimpanzee", "site", "new")
    assert hq.verdict(likely_gorilla)[:2] == ("great ape", None)
    hq.catalogue.name([likely_gorilla], "Koko", "gorilla")
    assert hq.verdict(face)[:2] == ("mammal", None)
    undo(hq.store, "ada")
    assert hq.verdict(face)[:2] == ("chimpanzee", "site")


def test_the_lists_only_ape_is_the_default_before_anyone_is_named(store):
    (hq := Hq(store)).models.site = SiteList((taxon("gorilla"), taxon("leopard")))
    assert hq.verdict(hq.see(KOKO, GREAT_APE)) == ("gorilla", "site", "new", [])
