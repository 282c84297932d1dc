import pytest

from panthoot_cloud.reclassification.speciesnet import Entry

BLANK = "f1856211-cfb7-4a5b-9158-c0f72fd09ee6;;;;;;blank"


@pytest.mark.parametrize(("boxes", "recoverable"), [([], False), ([[0, 0, 0.5, 1]], True), ([[0, 0, 1, 1]], True)])
def test_a_blank_may_be_recovered_if_it_has_an_animal_box_of_any_size(boxes, recoverable):
    detections = [{"category": "1", "conf": 0.1, "bbox": box} for box in boxes]
    entry = Entry(filepath="a.jpg", prediction=BLANK, prediction_score=0.9, detections=detections)
    assert (entry.labelled is not None) == recoverable
