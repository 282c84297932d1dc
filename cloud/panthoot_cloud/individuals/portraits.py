"""Faces from photos that people bring, for enrolling or identifying."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from panthoot_cloud.errors import RefusedError
from panthoot_core.errors import PanthootError
from panthoot_core.inference.faces import CROP_PIXELS, find_faces, head_region, stored_jpeg
from panthoot_core.inference.models import Models
from panthoot_core.media import UnreadableError
from panthoot_core.media.files import printable
from panthoot_core.media.photo import open_photo
from panthoot_core.species.ensemble import SURE_CLASS
from panthoot_core.species.taxonomy import APE_TAXA, ape_species
from panthoot_core.vision.boxes import WHOLE_FRAME, Box, Floats
from panthoot_core.vision.pictures import Picture, cut, from_jpeg

SPECIES_SAMPLE = 4

MAIN_FACE_LEAD = 2.0
"""Among several faces, one is the photo's subject only if it has this many times the area of the next."""


class NoPortraitError(PanthootError):
    """The text is the cause alone, without the path."""


class NoFaceError(NoPortraitError):
    pass


@dataclass(frozen=True)
class Portrait:
    source: str
    digest: str
    encounter: str
    """The day of the photo by its EXIF. Without one it is empty, and only the order of photos is known."""
    pixels: int
    jpeg: bytes
    space: str
    vector: Floats


def read_portrait(path: Path, models: Models, *, is_crop: bool) -> Portrait:
    try:
        media = open_photo(path)
    except UnreadableError as error:
        raise NoPortraitError(str(error)) from error
    if media.damage:
        raise NoPortraitError(media.damage)
    picture = next(iter(media.frames)).picture
    if is_crop:
        region, crop = WHOLE_FRAME, picture
    else:
        region = head_region(_main_face(picture, models), picture.size, models.face_detector.entry)
        crop = cut(picture, region, CROP_PIXELS)
    return Portrait(
        source=printable(path),
        digest=hashlib.sha256(path.read_bytes()).hexdigest(),
        encounter="" if media.captured.guessed else str(media.captured.at.date()),
        pixels=round(region.longer_side(picture.size)),
        jpeg=stored_jpeg(crop),
        space=models.face_embedder.entry.fingerprint,
        vector=models.face_embedder.embed([crop])[0],
    )


def apparent_ape(portraits: Sequence[Portrait], models: Models) -> str | None:
    """The species that these faces clearly look like, going by a few of them."""
    sample = [from_jpeg(portrait.jpeg) for portrait in portraits[:: len(portraits) // SPECIES_SAMPLE + 1]]
    taxon, score = models.zero_shot.guesses(models.species_embedder.embed(sample))[0]
    return species if score > SURE_CLASS and (species := ape_species(taxon)) in APE_TAXA else None


def require_ape(species: str) -> str:
    """The species as stations label it. Under any other name, enrolled faces would never be matched."""
    if (name := species.strip().lower()) not in APE_TAXA:
        raise RefusedError(f"The species must be one of {', '.join(APE_TAXA)}, not {species!r}.")
    return name


def _main_face(picture: Picture, models: Models) -> Box:
    (found,) = models.detector.detect([picture])
    sure = [detection for detection in found if detection.score >= models.detector.entry.start_score]
    people = [detection.box for detection in sure if detection.kind != "animal"]
    animals = [detection.box for detection in sure if detection.kind == "animal"]
    # A close-up may show too little of a body for the first detector.
    for bodies in (animals, [WHOLE_FRAME]):
        faces = find_faces(picture, bodies, people, models.face_detector)
        boxes = [face.box for face in faces if face.score >= models.face_detector.entry.start_score]
        if boxes:
            largest, *others = sorted(boxes, key=lambda box: -box.area)
            if others and largest.area < MAIN_FACE_LEAD * others[0].area:
                raise NoPortraitError(f"it shows {len(boxes)} faces; crop it to the one that you mean")
            return largest
    raise NoFaceError("no ape's face was found; if the photo is already a face crop, say so (--crops)")
