import numpy as np
import pytest
from support.samples import taxon

from panthoot_core.bundles.starter import install_starter
from panthoot_core.engines.cache import EngineCache
from panthoot_core.errors import PanthootError
from panthoot_core.inference.name_vectors import name_vectors
from panthoot_core.species.ensemble import first_label
from panthoot_core.species.site_list import SHIPPED, SiteList, shipped_taxa
from panthoot_core.species.taxonomy import Taxon, ape_species
from panthoot_core.species.zero_shot import ZeroShot
from panthoot_core.vision.vectors import unit

HEADER = "name,class,order,family,genus,species\n"


def test_the_shipped_lists_agree_with_each_other():
    taxa = shipped_taxa()
    assert len(SHIPPED) == 6
    assert len(taxa) == len({each.name for each in taxa}) == len({each.lineage for each in taxa})


def test_a_list_as_a_spreadsheet_saves_it(tmp_path):
    text = "Our site;;\r\n\r\nSpecies;Name;Class;Order;Family;Genus;Notes\r\n"
    text += "Pan troglodytes; Western  Chimp;Mammalia;Primates;Hominidae;Pan;seen\r\n"
    text += ";Ce\u0301phalophe;Mammalia;Cetartiodactyla;Bovidae\r\n"
    (path := tmp_path / "site.csv").write_text(text, encoding="utf-8-sig")
    chimp, duiker = (site := SiteList.named(str(path))).taxa
    assert (chimp, ape_species(chimp)) == (Taxon("western chimp", taxon("chimpanzee").lineage), "chimpanzee")
    assert duiker == Taxon("céphalophe", ("mammalia", "artiodactyla", "bovidae"))
    assert [site.allows(taxon(name).lineage) for name in ("impala", "gorilla", "ostrich")] == [True, False, False]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("", "lists no animals"),
        ("cat,mammalia,,felidae,,", "line 2: 'cat' has no order"),
        ("cat,mammalia,carnivora,felidae,felis,sp.", "'sp.' is not a Latin name"),
        ("cat,mammalia,,,,\ncat,aves,,,,", "line 3: 'cat' is listed twice"),
    ],
)
def test_a_faulty_list_gets_its_cause(tmp_path, rows, cause):
    (tmp_path / "site.csv").write_text(HEADER + rows)
    with pytest.raises(PanthootError, match=cause):
        SiteList.named(str(tmp_path / "site.csv"))


def test_an_unlisted_animal_does_not_pass_for_the_nearest_listed_one():
    def vectors_of(names):
        cosines = np.array([{"mountain lion": 0.37, "lion": 0.3}.get(name, 0.2) for name in names])
        return np.stack([cosines, np.sqrt(1 - cosines**2)], axis=1)

    site = SiteList.named("african-savanna")
    top_five = ZeroShot(site, vectors_of, {}).guesses(np.array([[1.0, 0]]))[:5]
    # Seven logits ahead, with a ninth of the listed animals' prior spread over the outsiders.
    odds = np.exp(7) * len(site.taxa) / 9 / len(site.outsiders())
    assert top_five[0] == (taxon("mountain lion"), pytest.approx(odds / (odds + 1), abs=1e-3))
    assert first_label("animal", 0.9, top_five, site).taxon.name == "cat family"


@pytest.mark.slow
def test_a_sites_own_names_fetch_the_text_tower_once_and_are_encoded_as_open_clip_does(bundle, tmp_path):
    from panthoot_export.importers.siglip import siglip_source

    entry, names = bundle.manifest.species_names, ["Temminck's ground pangolin", "lion"]
    texts = [prompt.format(name) for name in names for prompt in entry.prompts]
    expected = unit(siglip_source().names.original(texts).reshape(2, len(entry.prompts), -1).mean(dim=1).numpy())
    copy, cache = install_starter(tmp_path / "starter", bundle.folder), EngineCache(tmp_path / "cache")
    assert name_vectors(copy, cache, names) == pytest.approx(expected, abs=1e-3)
    (tower := copy.folder / entry.weights[0]).unlink()
    assert name_vectors(copy, cache, names) == pytest.approx(expected, abs=1e-3)
    assert not tower.exists()


def test_a_probe_sorts_the_apes_freely_but_cannot_make_one_of_a_monkey():
    def vectors_of(names):
        cosines = np.array([{"olive baboon": 0.3, "gorilla": 0.25, "chimpanzee": 0.24}.get(name, 0) for name in names])
        return cosines[:, None]

    guesses = ZeroShot(SiteList.named(None), vectors_of, {"pan": (0, 9), "gorilla": (0, 0)}).guesses(np.ones((1, 1)))
    assert [guess.taxon.name for guess in guesses[:2]] == ["olive baboon", "chimpanzee"]
    assert guesses[1].score / guesses[0].score == pytest.approx(10 * (np.exp(-5) + np.exp(-6)), rel=0.01)
