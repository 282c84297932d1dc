import pytest

from panthoot_core.species.regions import foreign_to, regions_at
from panthoot_core.species.site_list import SHIPPED, SiteList
from panthoot_core.species.taxonomy import Taxon
from panthoot_core.species.vocabulary import Vocabulary, shipped_names, shipped_vocabulary

PUMA = Taxon("puma", ("mammalia", "carnivora", "felidae", "puma", "concolor"))


@pytest.mark.parametrize(
    ("typed", "label"),
    [
        *((name, "mountain lion") for name in ("puma", "Cougar", " Puma  concolor ", "leon de montana")),
        ("deer", "deer"),
        ("Cervidae", "deer"),
        ("White tailed deer", "white-tailed deer"),
        ("gray fox", "grey fox"),
        ("sokwe", "chimpanzee"),
        ("Thomson\u2019s gazelle", "thomson's gazelle"),
        ("blank", "blank"),
    ],
)
def test_every_name_of_an_animal_leads_to_one_label(typed, label):
    assert shipped_vocabulary().find(typed).name == label


def test_a_sites_own_name_is_the_label():
    assert Vocabulary([PUMA, *shipped_names()]).find("mountain lion") == PUMA


def test_names_are_offered_by_the_start_of_any_word_or_else_by_a_near_spelling():
    def offered(typed):
        return [name for name, _ in shipped_vocabulary().offer(typed, 30)]

    assert (offered("deer")[0], "mule deer" in offered("dee"), offered("racoon")[0]) == ("deer", True, "raccoon")
    assert (shipped_vocabulary().find("racoon"), offered("qqqq")) == (None, [])


def test_the_shipped_names_agree_on_each_familys_and_genus_place():
    places = {}
    for _, lineage in shipped_names():
        assert all(places.setdefault(word, lineage[:at]) == lineage[:at] for at, word in enumerate(lineage[:4]))


@pytest.mark.parametrize(
    ("position", "region"),
    [
        ((0.0, 22.0), "african-forest"),
        ((-19.5, 13.0), "african-savanna"),
        ((52.7, 23.9), "europe"),
        ((-12.6, -70.1), "neotropics"),
        ((44.6, -110.5), "north-america"),
        ((5.0, 117.8), "south-east-asia"),
    ],
)
def test_a_position_finds_its_region(position, region):
    assert region in regions_at(*position) <= SHIPPED.keys()
    assert (PUMA.lineage not in foreign_to([region])) == (region in ("neotropics", "north-america"))


def test_with_no_list_nothing_is_fenced_out():
    wombat = ("mammalia", "diprotodontia", "vombatidae", "vombatus", "ursinus")
    assert (SiteList.named(None).allows(wombat), SiteList.named("europe").allows(wombat)) == (True, False)
    assert (regions_at(-33, 150), foreign_to([])) == (set(), frozenset())
