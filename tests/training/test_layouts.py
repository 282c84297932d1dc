import json

import pytest
from support.painted import paint
from typer.testing import CliRunner

from panthoot.main import app
from panthoot_core.errors import PanthootError
from panthoot_core.vision.boxes import Box, Detection
from panthoot_export.importers import read_source
from panthoot_training.detection.labels import read_labels
from panthoot_training.evaluation.detection import mistakes

BOX = Box(0.25, 0.5, 0.5, 0.25)


def kinds_and_boxes(source):
    return {photo.path.name: [label[:2] for label in photo.labels] for photo in read_labels(source)}


def coco(folder, categories, annotations):
    for name in "abc":
        paint(("deer", BOX)).save(folder / f"{name}.jpg")
    images = [{"id": name, "file_name": f"{name}.jpg"} for name in "abc"]
    content = {"images": images, "categories": categories, "annotations": annotations}
    (folder / "boxes.json").write_text(json.dumps(content))
    return folder / "boxes.json"


def boxed(image, category, **more):
    return {"image_id": image, "category_id": category, "bbox": [160, 180, 320, 90], **more}


def test_coco_camera_traps_has_species_for_animals_and_leaves_out_a_photo_without_its_box(tmp_path):
    categories = [{"id": number, "name": name} for number, name in enumerate(["empty", "Red duiker", "Human"])]
    annotations = [boxed("a", 1), boxed("a", 2), boxed("b", 0, bbox=None), boxed("c", 1, bbox=None)]
    assert kinds_and_boxes(coco(tmp_path, categories, annotations)) == {
        "a.jpg": [("animal", BOX), ("person", BOX)],
        "b.jpg": [],
    }


def test_cocos_own_furniture_is_no_animal_and_its_crowds_are_ignored(tmp_path):
    groups = {"zebra": "animal", "chair": "furniture", "boat": "vehicle"}
    categories = [{"id": name, "name": name, "supercategory": group} for name, group in groups.items()]
    annotations = [boxed("a", "chair"), boxed("b", "zebra", iscrowd=1), boxed("c", "boat")]
    found = kinds_and_boxes(coco(tmp_path, categories, annotations))
    assert found == {"a.jpg": [], "b.jpg": [("ignore", BOX)], "c.jpg": [("vehicle", BOX)]}
    with pytest.raises(PanthootError, match="category lion, which is not listed"):
        read_labels(coco(tmp_path, categories, [boxed("a", "lion")]))


@pytest.mark.parametrize("layout", ["{}/train", "train/{}"])
@pytest.mark.parametrize("names", [("data.yaml", "names: {0: person, 1: elk}"), ("classes.txt", "Person\nelk\n")])
def test_a_yolo_folder_is_read_by_its_own_class_names(tmp_path, layout, names):
    for part in ("images", "labels"):
        (tmp_path / layout.format(part)).mkdir(parents=True)
    paint().save(tmp_path / layout.format("images") / "a.jpg")
    (tmp_path / layout.format("labels") / "a.txt").write_text("1 0.5 0.625 0.5 0.25\n0 0.5 0.625 0.5 0.25")
    (tmp_path / names[0]).write_text(names[1])
    assert kinds_and_boxes(tmp_path) == {"a.jpg": [("animal", BOX), ("person", BOX)]}


def test_mistakes_are_the_missed_boxes_and_the_false_ones_that_would_be_reported():
    other = Box(0, 0, 0.2, 0.2)
    truth = [Detection("animal", BOX, 1), Detection("person", other, 1)]
    found = [Detection("animal", BOX, 0.9), Detection("animal", other, 0.6), Detection("person", other, 0.2)]
    assert mistakes(truth, found, {"animal": 0.5, "person": 0.5}) == (("false", other, 0.6), ("missed", other, 1))


def test_an_ultralytics_model_is_trained_on_the_readable_photos_and_can_be_exported(tmp_path, caplog):
    labels = coco(tmp_path, [{"id": 1, "name": "deer"}], [boxed(name, 1) for name in "abc"])
    (tmp_path / "b.jpg").write_bytes((tmp_path / "b.jpg").read_bytes()[:2000])
    out = tmp_path / "trained.pt"
    words = "train", "detector", labels, "--ultralytics", "yolo11n.yaml", "--side", 64, "--epochs", 1
    content = json.loads(labels.read_text())
    content["images"] = [image | {"width": 640, "height": 360} for image in content["images"]]
    labels.write_text(json.dumps(content))
    CliRunner().invoke(app, list(map(str, (*words, "--work", tmp_path / "work", "--out", out))), catch_exceptions=False)
    source = read_source("detector", f"ultralytics:{out}")
    assert (source.size, source.fields["kinds"]) == ((64, 64), ("animal", "person", "vehicle"))
    assert "Skipped 1 corrupt photo(s) of 3" in caplog.text
