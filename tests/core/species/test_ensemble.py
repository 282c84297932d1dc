import json

import pytest
from support.samples import taxon

from panthoot_core.species.ensemble import first_label
from panthoot_core.species.site_list import SiteList
from panthoot_core.species.taxonomy import BLANK, HUMAN, VEHICLE, Guess, taxon_of

LION, LEOPARD, IMPALA, PUMA = map(taxon, ["lion", "leopard", "impala", "mountain lion"])


@pytest.mark.parametrize(
    ("detection", "top_five", "expected"),
    [
        (("person", 0.71), {LION: 0.99}, ("human", 0.71, "detector")),
        (("person", 0.3), {VEHICLE: 0.6}, ("human", 0.6, "classifier")),
        (("vehicle", 0.9), {HUMAN: 0.6}, ("human", 0.6, "classifier")),
        (("vehicle", 0.3), {VEHICLE: 0.45}, ("vehicle", 0.45, "classifier")),
        (("animal", 0.1), {BLANK: 0.6}, ("blank", 0.6, "classifier")),
        (("animal", 0.6), {BLANK: 0.98}, ("animal", 0.6, "detector")),
        (("animal", 0.3), {LION: 0.7}, ("lion", 0.7, "classifier")),
        (("animal", 0.3), {LION: 0.4, LEOPARD: 0.3}, ("panthera species", 0.7, "classifier+rollup_to_genus")),
        (("animal", 0.3), {LION: 0.4, IMPALA: 0.3}, ("mammal", 0.7, "classifier+rollup_to_class")),
        (("animal", 0.9), {PUMA: 0.9, LION: 0.05}, ("cat family", 0.95, "classifier+geofence+rollup_to_family")),
        (("animal", 0.3), {LION: 0.4}, ("no cv result", 0.4, "classifier")),
    ],
)
def test_each_rule(detection, top_five, expected):
    label, score, source = first_label(
        *detection, [*map(Guess._make, top_five.items())], SiteList.named("african-savanna")
    )
    assert (label.name, round(score, 6), source) == expected


def test_it_gives_what_speciesnet_gave(data):
    for entry in json.loads((data / "formats/speciesnet/rollups.json").read_text())["predictions"]:
        guessed, (best, *_) = entry["classifications"], entry["detections"] or [{"label": "animal", "conf": 0}]
        top_five = [*map(Guess, map(taxon_of, guessed["classes"]), guessed["scores"])]
        label, score, source = first_label(best["label"].replace("human", "person"), best["conf"], top_five)
        assert (label.lineage, source) == (taxon_of(entry["prediction"]).lineage, entry["prediction_source"])
        assert score == pytest.approx(entry["prediction_score"], abs=1e-3)
