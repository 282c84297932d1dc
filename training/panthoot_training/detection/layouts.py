"""Boxes as other tools save them: the YOLO layout, and COCO's JSON with its camera-trap variant."""

import logging
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import yaml
from pydantic import BaseModel, ValidationError

from panthoot_core.errors import PanthootError, summarise
from panthoot_core.media import read_picture
from panthoot_core.media.files import PHOTO_SUFFIXES, find_media
from panthoot_core.vision.boxes import Box, Detection
from panthoot_training.detection.photos import FACE, IGNORE, KINDS, LabelledPhoto, box_numbers, checked_box

log = logging.getLogger(__name__)

_NAMES = {
    "person": ("person", "people", "human", "humans", "homo sapiens"),
    "vehicle": ("vehicle", "car", "truck", "bus", "motorcycle", "motorbike", "bicycle", "atv"),
    FACE: ("face", "head"),
}
_EMPTY = ("empty", "blank")


def kind_of(name: str) -> str:
    """A camera trap's other classes are species."""
    return next((kind for kind, names in _NAMES.items() if name.strip().lower() in names), "animal")


def read_yolo(folder: Path) -> Iterator[LabelledPhoto]:
    """Each `images` folder has its `labels` beside it, whether the splits lie above or below the two."""
    kinds = _yolo_kinds(folder)
    for path in find_media(folder, PHOTO_SUFFIXES):
        parts = list(path.relative_to(folder).parts)
        if "images" in parts:
            parts[parts.index("images")] = "labels"
            text = folder.joinpath(*parts).with_suffix(".txt")
            rows = text.read_text(encoding="utf-8-sig").splitlines() if text.exists() else []
            labels = (
                _yolo_label(row, kinds, f"{text}, line {line}") for line, row in enumerate(rows, 1) if row.strip()
            )
            yield LabelledPhoto(path, tuple(labels))


def _yolo_kinds(folder: Path) -> dict[str, str]:
    """By class number: from the names in a YAML file or `classes.txt`, or else as MegaDetector numbers them."""
    if described := next(iter(sorted([*folder.glob("*.yaml"), *folder.glob("*.yml")])), None):
        try:
            names = yaml.safe_load(described.read_bytes())["names"]
            numbered = names if isinstance(names, dict) else dict(enumerate(names))
        except (yaml.YAMLError, KeyError, TypeError) as error:
            raise PanthootError(f"{described} does not give the classes' `names`.") from error
    elif (listed := folder / "classes.txt").exists():
        numbered = dict(enumerate(listed.read_text(encoding="utf-8-sig").strip().splitlines()))
    else:
        numbered = dict(enumerate(KINDS))
    _say_animals([str(name) for name in numbered.values() if kind_of(str(name)) == "animal"])
    return {str(number): kind_of(str(name)) for number, name in numbered.items()}


def _yolo_label(row: str, kinds: dict[str, str], where: str) -> Detection:
    number, *numbers = row.split()
    if number not in kinds:
        known = ", ".join(f"{each} ({kind})" for each, kind in list(kinds.items())[:5])
        raise PanthootError(f"{where}: the class is {number}, but must be one of {known}. A data.yaml can name more.")
    return Detection(kinds[number], checked_box(Box.from_centre(*box_numbers(numbers, where)), where), 1.0)


class _Entry(BaseModel, coerce_numbers_to_str=True, allow_inf_nan=False):
    pass


class _Image(_Entry):
    id: str
    file_name: str
    width: int = 0
    height: int = 0


class _Category(_Entry):
    id: str
    name: str
    supercategory: str | None = None


class _Annotation(_Entry):
    image_id: str
    category_id: str
    bbox: list[float] | None = None
    iscrowd: bool = False


class _Coco(_Entry):
    images: list[_Image]
    categories: list[_Category]
    annotations: list[_Annotation]


def read_coco(file: Path, photos: Path) -> Iterator[LabelledPhoto]:
    try:
        coco = _Coco.model_validate_json(file.read_text(encoding="utf-8-sig"))
    except (ValidationError, UnicodeDecodeError) as error:
        cause = summarise(error) if isinstance(error, ValidationError) else "it is not UTF-8"
        raise PanthootError(f"{file} is not a COCO file: {cause}") from error
    kinds, by_image = _coco_kinds(coco.categories), defaultdict(list)
    for annotation in coco.annotations:
        if annotation.category_id not in kinds:
            raise PanthootError(
                f"{file}: an annotation has the category {annotation.category_id}, which is not listed."
            )
        if kind := kinds[annotation.category_id]:
            by_image[annotation.image_id].append((IGNORE if annotation.iscrowd else kind, annotation.bbox))

    unboxed = 0
    for image in coco.images:
        name = image.file_name.replace("\\", "/")
        if not (path := next(filter(Path.is_file, [photos / name, photos / "images" / name]), None)):
            raise PanthootError(f"{file}: there is no photo {photos / name}. Names are relative to --photos.")
        if not all(box and len(box) == 4 for _, box in by_image[image.id]):  # it would be learnt as a blank
            unboxed += 1
            continue
        size = (image.width, image.height) if image.width > 0 < image.height else read_picture(path).size
        boxes = [(kind, Box(*box).relative_to(Box(0, 0, *size))) for kind, box in by_image[image.id] if box]
        yield LabelledPhoto(
            path, tuple(Detection(kind, checked_box(box, f"{file}, {name}"), 1.0) for kind, box in boxes)
        )
    if unboxed:
        log.warning("%s: left out %d photo(s) that have a label without a box", file, unboxed)


def _coco_kinds(categories: list[_Category]) -> dict[str, str | None]:
    """Where one supercategory is `animal`, as in COCO itself, the others hold furniture and the like."""
    grouped = any(category.supercategory == "animal" for category in categories)
    kinds: dict[str, str | None] = {}
    for category in categories:
        kind = kind_of(category.name)
        if grouped and kind == "animal":
            kinds[category.id] = category.supercategory if category.supercategory in KINDS else None
        else:
            kinds[category.id] = None if category.name.strip().lower() in _EMPTY else kind
    _say_animals([category.name for category in categories if kinds[category.id] == "animal"])
    return kinds


def _say_animals(names: list[str]) -> None:
    if others := [name for name in names if name.strip().lower() != "animal"]:
        log.info("Taken for animals: %s", ", ".join(others[:30]))
