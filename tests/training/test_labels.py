import pytest
from support.painted import paint

from panthoot_core.errors import PanthootError
from panthoot_core.vision.boxes import Box, Detection
from panthoot_training.detection.labels import read_labels, write_labels
from panthoot_training.detection.photos import LabelledPhoto
from panthoot_training.starter import sources

CLEAN = "file,kind,x,y,width,height\na.jpg,animal,0.25,0.25,0.5,0.5\nb.jpg,blank,,,,\n"
ANIMAL = Detection("animal", Box(0.25, 0.25, 0.5, 0.5), 1.0)


@pytest.fixture
def read(tmp_path):
    for name in ("a.jpg", "b.jpg"):
        paint().save(tmp_path / name)

    def from_text(text):
        (tmp_path / "labels.csv").write_text(text, encoding="utf-8", newline="")
        return [(photo.path.name, photo.labels) for photo in read_labels(tmp_path / "labels.csv")]

    return from_text


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",", ";").replace("0.", "0,"),
        CLEAN.replace(",", "\t"),
        "\ufeffOur boxes\r\n\r\n" + CLEAN.replace("\n", "\r\n,,,,,\r\n"),
        CLEAN.replace("animal", " Animal ").replace("kind", "KIND"),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(read, text):
    assert read(text) == [("a.jpg", (ANIMAL,)), ("b.jpg", ())]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("a.jpg", "c.jpg", "line 2: there is no photo"),
        ("animal", "zebra", "line 2: the kind is 'zebra'"),
        ("0.5,0.5", "320,180", "line 2: .* fractions"),
        ("0.5,0.5", "nan,0.5", "line 2: .* fractions"),
        ("0.5,0.5", "wide,", "line 2: a box is four numbers"),
        ("kind", "class", "no header"),
    ],
)
def test_a_fault_is_named_with_its_line(read, old, new, cause):
    with pytest.raises(PanthootError, match=cause):
        read(CLEAN.replace(old, new))


def test_a_written_table_reads_back_and_holds_no_formula(tmp_path):
    paint().save(photo := tmp_path / "=1+1.jpg")
    write_labels([LabelledPhoto(photo, (ANIMAL,))], tmp_path / "labels.csv", tmp_path)
    assert "\n=" not in (tmp_path / "labels.csv").read_text()
    assert read_labels(tmp_path / "labels.csv") == [LabelledPhoto(photo, (ANIMAL,))]


def test_the_yolo_layout_gives_centres(tmp_path):
    for folder in ("images", "labels"):
        (tmp_path / folder).mkdir()
    paint().save(tmp_path / "images" / "a.jpg")
    (tmp_path / "labels" / "a.txt").write_text("0 0.5 0.5 0.5 0.5\n")
    assert read_labels(tmp_path)[0].labels == (ANIMAL,)


def test_the_starter_learns_from_no_test_or_validation_photo(data):
    trained = {photo.path for photo in sources.body_photos(data) + sources.face_photos(data)}
    validation = {photo.path for photo in read_labels(sources.VALIDATION_LABELS, data)}
    assert trained.isdisjoint(validation)
    for folder in ("clips", "faces/gallery", "faces/queries", "photos/southwest"):
        assert not any(path.is_relative_to(data / folder) for path in trained | validation)
