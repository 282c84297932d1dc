import numpy as np
import pytest
import torch
from PIL import Image, ImageOps
from support.stand_ins import chimpufe_detector, ultralytics_file
from ultralytics import RTDETR, YOLO
from yolox.utils import postprocess

from panthoot_core.errors import PanthootError
from panthoot_core.vision.boxes import Box, iou
from panthoot_export.importers import read_source


def assert_same(ours, corners, scores, kinds, size, least_score):
    """Scores within rounding of the threshold may fall on either side of it."""
    corners = np.asarray(corners) / (size * 2)
    theirs = [Box(left, top, right - left, bottom - top).clipped() for left, top, right, bottom in corners]
    sure = [row for row, score in enumerate(scores) if score > least_score + 0.01 and theirs[row].area][:50]
    assert len(sure) >= 3
    for row in sure:
        same = [each for each in ours if each.kind == kinds[row] and iou([each.box], [theirs[row]]) > 0.99]
        assert pytest.approx(float(scores[row]), abs=0.005) in [each.score for each in same]
    assert sum(each.score > scores[sure[-1]] + 0.005 for each in ours) <= len(sure)


@pytest.mark.parametrize(
    ("architecture", "side"),
    [
        ("yolo11n", 320),
        ("yolov10n", 320),
        *(
            pytest.param(*each, marks=pytest.mark.slow)
            for each in [("yolo11s", 960), ("yolov9t", 320), ("rtdetr-l", 320)]
        ),
    ],
)
def test_an_ultralytics_detector_gives_the_boxes_that_ultralytics_gives(exported, photo, tmp_path, architecture, side):
    path = ultralytics_file(tmp_path / "md.pt", architecture, side, photo, names=("person", "animal", "vehicle"))
    detector = exported("detector", f"ultralytics:{path}").detector
    picture, least = photo.resize(detector.entry.size), detector.entry.keep_score
    source = (RTDETR if "rtdetr" in architecture else YOLO)(path)
    (result,) = source.predict(picture, imgsz=side, conf=least, iou=0.45, verbose=False, device="cpu")
    kinds = [result.names[int(number)] for number in result.boxes.cls]
    assert_same(detector.detect([picture])[0], result.boxes.xyxy, result.boxes.conf, kinds, picture.size, least)


@pytest.mark.slow
def test_chimpufes_detector_gives_yoloxs_boxes_in_a_padded_frame(exported, photo, tmp_path):
    picture = photo.resize((384, 288))
    padded = ImageOps.expand(picture, (0, 0, 96, 0), (114, 114, 114))
    network = chimpufe_detector(tmp_path / "yolox.pth", padded)
    detector = exported("face_detector", f"chimpufe:{tmp_path / 'yolox.pth'}", (480, 288)).face_detector
    least = detector.entry.keep_score
    with torch.no_grad():
        output = network(torch.tensor(np.array(padded)[None, :, :, ::-1].copy()).permute(0, 3, 1, 2).float())
    (rows,) = postprocess(output, 1, least, 0.7)
    scores = rows[:, 4] * rows[:, 5]
    assert_same(detector.detect([picture])[0], rows[:, :4], scores, ["face"] * len(rows), picture.size, least)
    assert detector.entry.whole_frame


def test_a_detector_of_other_things_is_refused(tmp_path):
    path = ultralytics_file(tmp_path / "a.pt", "yolo11n", 64, Image.new("RGB", (64, 64)), names=("cat", "dog"))
    with pytest.raises(PanthootError, match="finds cat, dog; this role takes the classes animal"):
        read_source("detector", f"ultralytics:{path}")


@pytest.mark.parametrize(
    ("named", "cause"), [("md.pt", "Say where the detector comes from"), ("ultralytics:yolo11n.pt", "There is no file")]
)
def test_a_pickle_is_neither_guessed_at_nor_looked_for(named, cause):
    with pytest.raises(PanthootError, match=cause):
        read_source("detector", named)
