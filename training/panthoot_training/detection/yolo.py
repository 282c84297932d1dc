"""Training an ultralytics detector on the same labels. It needs the `yolo` extra, which is under the AGPL."""

import hashlib
import shutil
from collections.abc import Sequence
from pathlib import Path

import yaml
from PIL import ImageDraw
from ultralytics import YOLO, utils
from ultralytics.data import utils as data_utils

import panthoot_export.importers.ultralytics  # noqa: F401  (undoes what importing it does to Pillow)
from panthoot_core.errors import PanthootError
from panthoot_core.media import read_picture
from panthoot_core.runtime.progress import progress
from panthoot_core.vision.boxes import WHOLE_FRAME
from panthoot_core.vision.pictures import PADDING, cut
from panthoot_training.detection.photos import IGNORE, LabelledPhoto

VALIDATION_SHARE = 0.1
"""The last photos, since neighbours are often of one burst."""


def train_yolo(
    photos: Sequence[LabelledPhoto], kinds: Sequence[str], start: str, side: int, epochs: int, out: Path, work: Path
) -> None:
    """`start` is a checkpoint, such as MegaDetector's, or an architecture, such as `yolo11s.yaml`."""
    if out.suffix != ".pt":
        raise PanthootError("ultralytics loads only files that end in .pt, so --out must.")
    if not (start.endswith(".yaml") or Path(start).is_file()):
        raise PanthootError(f"There is no file {start}. Give a checkpoint, or an architecture such as yolo11s.yaml.")
    folder = work.absolute() / hashlib.sha256(repr((photos, kinds, start, side, epochs)).encode()).hexdigest()[:12]
    weights = folder / "run" / "weights"
    # It would otherwise fetch a font for plots that are not drawn, and report to any tracker that is installed.
    data_utils.check_font = lambda *_: None
    utils.callbacks.add_integration_callbacks = lambda _: None
    if not (folder / "done").exists():
        if (weights / "last.pt").exists():
            YOLO(weights / "last.pt").train(resume=True)
        else:
            data = _write_data(photos, kinds, side, folder)
            settings = {
                "imgsz": side,
                "epochs": epochs,
                "plots": False,
                "amp": False,
                "pretrained": Path(start).is_file(),
            }
            YOLO(start).train(data=data, project=folder, name="run", exist_ok=True, **settings)
        (folder / "done").touch()
    out.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(weights / "best.pt", out)


def _write_data(photos: Sequence[LabelledPhoto], kinds: Sequence[str], side: int, folder: Path) -> Path:
    """Upright copies, in which regions to be ignored are painted over."""
    for number, photo in enumerate(progress(photos, "Laying out photos")):
        split = "val" if number >= len(photos) - max(1, len(photos) * VALIDATION_SHARE) else "train"
        for part in ("images", "labels"):
            (folder / part / split).mkdir(parents=True, exist_ok=True)
        picture = cut(read_picture(photo.path), WHOLE_FRAME, 2 * side)
        for box in (box for kind, box, _ in photo.labels if kind == IGNORE):
            ImageDraw.Draw(picture).rectangle(box.corners(picture.size), PADDING)
        picture.save(folder / "images" / split / f"{number}.jpg", quality=95)
        rows = [(kinds.index(kind), *box.centre, *box[2:]) for kind, box, _ in photo.labels if kind in kinds]
        (folder / "labels" / split / f"{number}.txt").write_text(
            "".join(" ".join(map(str, row)) + "\n" for row in rows)
        )
    described = {"path": str(folder), "train": "images/train", "val": "images/val", "names": list(kinds)}
    (data := folder / "data.yaml").write_text(yaml.safe_dump(described), encoding="utf-8")
    return data
