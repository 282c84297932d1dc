import json

import numpy as np
import pytest
import torch
from support.stand_ins import speciesnet_archive

from panthoot_core.errors import PanthootError
from panthoot_export.importers import read_source


@pytest.mark.parametrize(
    "architecture", ["test_efficientnet", pytest.param("tf_efficientnetv2_m", marks=pytest.mark.slow)]
)
def test_the_classifier_gives_speciesnets_probabilities_and_labels(exported, data, photo, tmp_path, architecture):
    labels = (data / "formats" / "speciesnet" / "taxonomy_release.txt").read_text(encoding="utf-8").splitlines()
    network = speciesnet_archive(tmp_path / "archive.tar.gz", labels, photo, architecture)
    classifier = exported("species_classifier", f"speciesnet:{tmp_path / 'archive.tar.gz'}").species_classifier
    crops = [photo.crop((0, 0, 900, 100)), photo]
    with torch.no_grad():
        light = torch.from_numpy(np.stack([crop.resize((480, 480)) for crop in crops])) / 255
        expected = network(light).softmax(dim=1).numpy()
    assert classifier.classify(crops) == pytest.approx(expected, rel=0.01)
    assert expected[0] != pytest.approx(expected[1], rel=0.05)
    for taxon, label in zip(classifier.entry.taxa, labels, strict=True):
        assert taxon.name == (label.split(";")[-1].strip().lower() or taxon.name) != ""


@pytest.mark.parametrize(
    ("info", "cause"),
    [({"type": "full_image"}, "classifies whole photos"), ({"classifier": "../other.pt"}, "not beside it")],
)
def test_a_folder_that_does_not_fit_is_refused_before_anything_is_unpickled(tmp_path, info, cause):
    usual = {"version": "4.0.2a", "type": "always_crop", "classifier": "a.pt", "classifier_labels": "a.txt"}
    (tmp_path / "info.json").write_text(json.dumps(usual | info))
    with pytest.raises(PanthootError, match=cause):
        read_source("species_classifier", f"speciesnet:{tmp_path}")
