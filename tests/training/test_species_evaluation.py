import numpy as np
import pytest
from PIL import ImageEnhance
from support.painted import TAXA, paint, painted_models
from support.samples import Population, sure, taxon, unsure

from panthoot_cloud.reclassification.detections import Detections
from panthoot_core.errors import PanthootError
from panthoot_core.species.taxonomy import BIRD, BLANK, MAMMAL, group
from panthoot_training.evaluation.plots import plot_learning
from panthoot_training.evaluation.species import (
    Survey,
    analysed,
    learning_curve,
    milestones,
    scored,
    survey_of,
    true_photos,
)

LION, OKAPI = taxon("lion"), taxon("okapi")


def test_a_wider_label_is_neither_right_nor_wrong_and_a_burst_is_asked_about_as_one():
    labels = [sure("lion"), sure("leopard"), unsure(MAMMAL), unsure(BIRD)]
    labels += [sure("mule deer"), unsure(), sure("lion"), unsure()]
    truths = [*[LION] * 4, group(taxon("elk").lineage[:3]), OKAPI, BLANK, BLANK]
    survey = Survey(Detections(labels, np.eye(8)), truths, bursts=[0, 1, 2, 2, 3, 4, 5, 6])
    row = scored(survey, "first labels", None, {2: LION})
    assert (row.right_species, row.wrong_species, row.wrong_group) == (3 / 6, 2 / 8, 1 / 8)
    assert (row.mean_of_species, row.unasked, row.unasked_right) == ((0.5 + 1 + 0) / 3, 4, 0.5)


def test_the_curve_rises_with_the_answers_and_is_plotted(tmp_path):
    looks = np.repeat([0, 1], 20)
    detections = Detections([sure("lion")] * 20 + [unsure()] * 20, Population(2, nuisance=0.1).faces(looks))
    curve = list(learning_curve(Survey(detections, [LION] * 20 + [OKAPI] * 20, list(range(40))), 0.95, 12))
    assert [(row.method, row.answers, row.right_species) for row in milestones(curve)[:-1]] == [
        ("first labels", 0, 0.5),
        ("paper", 0, 0.5),
        ("neighbours", 0, 0.5),
        ("neighbours", 10, 1),
        ("neighbours", 12, 1),
    ]
    plot_learning(curve, tmp_path / "curve.png")
    assert (tmp_path / "curve.png").read_bytes().startswith(b"\x89PNG")


def test_photos_are_named_by_their_folders_and_a_shuffled_burst_is_found(tmp_path):
    (tmp_path / "Deer").mkdir()
    for number, light in [(1, 1.0), (2, 0.5), (10, 1.0)]:
        photo = paint(("deer", (0.2, 0.2, 0.3, 0.3)))
        backdrop = ImageEnhance.Brightness(photo).enhance(light)
        backdrop.paste(photo.crop(box := (128, 72, 320, 180)), box)
        backdrop.save(tmp_path / f"Deer/{number}.png")
    photos = true_photos(tmp_path, list(TAXA.values()), None)
    survey = survey_of(photos, analysed(list(photos), painted_models()))
    assert (survey.truths, survey.bursts) == ([TAXA["deer"]] * 3, [0, 1, 0])
    with pytest.raises(PanthootError, match="lacks deer"):
        true_photos(tmp_path, [LION], None)
