import json
from functools import cache
from io import BytesIO

import pytest
from PIL import Image
from support.painted import painted_models
from support.samples import jpeg

from panthoot_cloud.reclassification.files import reclassify_file
from panthoot_cloud.reclassification.files.photos import find_photos
from panthoot_cloud.reclassification.files.predictions import Predictions
from panthoot_core.errors import PanthootError
from panthoot_core.settings import Settings

BLANK = "f1856211-cfb7-4a5b-9158-c0f72fd09ee6;;;;;;blank"
ANIMAL = "1f689929-883d-4dae-958c-3d57ab5b6c16;;;;;;animal"
ELK = "1;mammalia;artiodactyla;cervidae;cervus;canadensis;elk"
BEAR = "2;mammalia;carnivora;ursidae;ursus;americanus;american black bear"
LABELS = [ELK, BEAR, ANIMAL]
LEFT, RIGHT = [0.1, 0.3, 0.2, 0.4], [0.7, 0.3, 0.2, 0.4]


def by_box(label, box):
    processed = {"class": label, "score": 0.95, "source": "classifier"}
    raw = {"classes": [ELK, BEAR], "scores": {ELK: [0.95, 0.01], BEAR: [0.01, 0.95], ANIMAL: [0.3, 0.3]}[label]}
    return {
        "category": "1",
        "conf": 0.9,
        "bbox": box,
        "raw_classifications": raw,
        "processed_classification": processed,
    }


def speciesnet(photos):
    faint = {"category": "1", "label": "animal", "conf": 0.02, "bbox": LEFT}
    entries = [
        {"filepath": file, "detections": [*map(by_box, labels, (LEFT, RIGHT)), faint]} for file, labels in photos
    ]
    return {"info": {"format_version": "20261015"}, "predictions": entries}


def megadetector(photos):
    def box(label, bbox):
        return {"category": "1", "conf": 0.9, "bbox": bbox, "classifications": [[str(LABELS.index(label)), 0.95]]}

    images = [{"file": file, "detections": [*map(box, labels, (LEFT, RIGHT))]} for file, labels in photos]
    return {
        "info": {"format_version": "1.6"},
        "classification_categories": {str(number): label.split(";")[-1] for number, label in enumerate(LABELS)},
        "classification_category_descriptions": {str(number): label for number, label in enumerate(LABELS)},
        "images": [*images, {"file": "cut.jpg", "failure": "cannot read", "detections": None}],
    }


def labels_in(document, number):
    if "images" in document:
        numbers = (box["classifications"][0][0] for box in document["images"][number]["detections"])
        return [document["classification_category_descriptions"][each] for each in numbers]
    return [box["processed_classification"]["class"] for box in document["predictions"][number]["detections"][:2]]


@pytest.fixture
def refine(tmp_path):
    """Every photo has one animal on its left and another on its right."""
    photo = Image.open(BytesIO(jpeg("deer"))).resize((200, 100))
    photo.paste(Image.open(BytesIO(jpeg("ape"))).resize((100, 100)), (100, 0))
    (tmp_path / "photos/ridge").mkdir(parents=True)
    for number in range(12):
        photo.save(tmp_path / f"photos/ridge/{number}.jpg")

    def run(document, **settings):
        (source := tmp_path / "in.json").write_text(json.dumps(document))
        chosen = Settings(data=tmp_path / "data", **settings)
        counts = reclassify_file(source, tmp_path / "out.json", tmp_path / "photos", chosen, cache(painted_models))
        return counts, json.loads((tmp_path / "out.json").read_text())

    return run


@pytest.mark.parametrize("written", [speciesnet, megadetector])
def test_each_box_is_refined_in_the_files_own_format_and_a_second_run_changes_nothing(refine, written):
    before = written((rf"D:\survey\ridge\{n}.jpg", [ELK, BEAR] if n else [ANIMAL, ANIMAL]) for n in range(12))
    counts, after = refine(before)
    assert (labels_in(after, 0), counts["refined"], counts["without_photo"]) == ([ELK, BEAR], 2, 0)
    entries = "images" if "images" in before else "predictions"
    assert after | {entries: after[entries][1:]} == before | {entries: before[entries][1:]}
    assert refine(after)[1] == after


def test_a_label_that_megadetectors_table_lacks_is_added_to_it(refine):
    document = megadetector([("ridge/0.jpg", [ELK, BEAR])])
    document["images"][0]["detections"][0]["classifications"] = [["0", 0.7]]
    del document["classification_categories"]["2"], document["classification_category_descriptions"]["2"]
    _, after = refine(document, species_method="paper")
    assert (labels_in(after, 0), after["classification_categories"]["2"]) == ([ANIMAL, BEAR], "animal")


def test_a_label_that_a_person_changed_after_a_run_is_not_taken_back(refine):
    _, after = refine(megadetector((f"ridge/{n}.jpg", [ELK, BEAR] if n else [ANIMAL, ANIMAL]) for n in range(12)))
    after["images"][0]["detections"][0]["classifications"] = [["1", 1.0]]
    assert labels_in(refine(after)[1], 0) == [BEAR, BEAR]


def test_categories_without_their_taxa_are_refused_with_the_cause(refine):
    with pytest.raises(PanthootError, match="classification_category_descriptions"):
        refine(megadetector([("ridge/0.jpg", [ELK, BEAR])]) | {"classification_category_descriptions": {}})


@pytest.mark.parametrize(("boxes", "found"), [([], []), ([[0, 0, 0.5, 1]], [(0, 0, 0.5, 1)])])
@pytest.mark.parametrize("on_a_box", [False, True])
def test_a_whole_photos_blank_may_be_recovered_from_its_animal_box(tmp_path, boxes, found, on_a_box):
    detections = [{"category": "1", "conf": 0.1, "bbox": box} for box in boxes]
    whole = {"category": "0", "conf": 1, "bbox": [0, 0, 1, 1], "processed_classification": {"class": BLANK, "score": 1}}
    entry = {"detections": [whole, *detections]} if on_a_box else {"prediction": BLANK, "detections": detections}
    (source := tmp_path / "in.json").write_text(json.dumps({"predictions": [{"filepath": "a.jpg", **entry}]}))
    assert [subject.box for subject in Predictions.read(source).contents.subjects] == found


@pytest.mark.parametrize(
    "start", ["", "./", "/home/ada/survey/", "C:\\Users\\ada\\survey\\", "c:/survey/", "\\\\server\\share\\survey\\"]
)
def test_photos_are_found_by_the_ends_of_another_machines_paths(tmp_path, start):
    for camera in ("ridge", "creek"):
        (tmp_path / camera).mkdir()
        (tmp_path / camera / "1.jpg").touch()
    names = [f"{start}{camera}\\1.jpg" for camera in ("ridge", "creek", "lost")]
    assert find_photos(names, [], tmp_path) == {names[0]: tmp_path / "ridge/1.jpg", names[1]: tmp_path / "creek/1.jpg"}


def test_one_cameras_photo_is_not_taken_for_anothers_of_the_same_name(tmp_path):
    (folder := tmp_path / "ridge").mkdir()
    (folder / "1.jpg").touch()
    assert find_photos(["D:/ridge/1.jpg", "D:/creek/1.jpg"], [], folder) == {"D:/ridge/1.jpg": folder / "1.jpg"}
    assert find_photos(["D:/swamp/1.jpg", "D:/creek/1.jpg"], [], folder) == {}
