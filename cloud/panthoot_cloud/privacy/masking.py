"""What is kept from sight in a picture: people, and the strips in which a camera may print its position."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from sqlalchemy import select
from sqlalchemy.orm import Session

from panthoot_cloud.errors import NotFoundError
from panthoot_cloud.store.tables import Face, Media, Original, Role, Sighting
from panthoot_core.bundles.manifest import FaceDetectorEntry
from panthoot_core.protocol.findings import Observation
from panthoot_core.species.crops import body_region
from panthoot_core.species.taxonomy import Guess, Taxon, may_be_human
from panthoot_core.vision.boxes import WHOLE_FRAME, Box, Size, iou
from panthoot_core.vision.pictures import ORIGINAL_MARGIN, Framing, Picture, blur, cover, framing_of, from_jpeg, to_jpeg

INFO_BARS = Box(0.0, 0.0, 1.0, 0.05), Box(0.0, 0.9, 1.0, 0.1)
"""Makers' bars take up to 3% of the frame's height at the top and 7% at the bottom. Some print with no bar at all."""

MARGIN = 1.5
"""People are hidden well beyond their box: a vehicle's may leave out its rider's head."""

NEAR_SECONDS = 1.0
"""Someone is in the frame a little before and after the detector finds them."""

QUALITY = 80

_HEAD = FaceDetectorEntry.model_fields["head"].default


class Shown(NamedTuple):
    jpeg: bytes
    hides_people: bool


def was_blurred_at_station(sighting: Sighting) -> bool:
    guesses = (Guess(Taxon(name, tuple(lineage)), score) for (name, lineage), score in sighting.top_five)
    return sighting.kind != "animal" or may_be_human(guesses)


def may_show_a_person(sighting: Sighting) -> bool:
    return sighting.is_private or (sighting.private is None and was_blurred_at_station(sighting))


def shows_people(media: Media) -> bool:
    return any(map(may_show_a_person, media.sightings))


def role_for_file(media: Media) -> Role:
    """The least that may see it sharp. The detector may have missed a person in a file that it called empty."""
    empty = media.empty_file if media.empty_file and media.empty_file.is_empty else None
    if shows_people(media) or (empty and empty.has_faint_person):
        return "admin"
    return "reviewer" if empty else "viewer"


def without_info_bars(frame: Picture) -> Picture:
    return cover(frame, INFO_BARS)


def picture_of_sighting(session: Session, sighting: Sighting, *, with_bars: bool) -> Shown:
    """Once an admin has cleared it, the station's original takes the place of a blurred picture."""
    if sighting.private is False and (jpeg := session.scalar(select(Original.jpeg).filter_by(sighting_id=sighting.id))):
        framings = _framings(sighting, sighting.boxes, lambda box, _: box.scaled(ORIGINAL_MARGIN).clipped())
        return _shown(jpeg, sighting, framings, with_bars, is_original=True)
    return _shown(sighting.jpeg, sighting, _framings(sighting, sighting.boxes, body_region), with_bars)


def picture_of_face(face: Face, *, with_bars: bool) -> Shown:
    if face.sighting is None:
        return Shown(_arrived(face.jpeg), hides_people=False)
    framings = _framings(face.sighting, face.boxes, partial(Box.squared, factor=_HEAD))
    return _shown(face.jpeg, face.sighting, framings, with_bars)


def picture_of_empty_file(media: Media, *, for_checking: bool, with_bars: bool) -> Shown:
    """It is blurred for all but those who check such files, and for them too once a person has turned up in it."""
    picture = from_jpeg(jpeg := _arrived(media.empty_file.jpeg if media.empty_file else None))
    is_blurred = not for_checking or shows_people(media)
    if is_blurred or not with_bars:
        jpeg = to_jpeg(blur(picture) if is_blurred else without_info_bars(picture), QUALITY)
    return Shown(jpeg, hides_people=is_blurred)


def _shown(
    jpeg: bytes | None, sighting: Sighting, possible: Sequence[Framing], with_bars: bool, *, is_original: bool = False
) -> Shown:
    """A picture that does not say where it was cut from is treated as if from every `possible` place."""
    picture = from_jpeg(jpeg := _arrived(jpeg))
    framings = [framing] if (framing := framing_of(picture)) else possible
    # In all but originals, the station has blurred those whom its detector took for people.
    others = [
        other
        for other in sighting.media.sightings
        if may_show_a_person(other) and other is not sighting and (is_original or other.kind != "person")
    ]
    people = [box for t, region in framings for other in others for box in _inside(region, _whereabouts(other, t))]
    if sighting.is_private or (people and len(framings) > 1):
        people = [WHOLE_FRAME]
    bars = [] if with_bars else [box for _, region in framings for box in _inside(region, INFO_BARS)]
    has_cameras_comment = picture.info.pop("comment", None) and not framing
    if people or bars or has_cameras_comment:
        jpeg = to_jpeg(cover(blur(picture, people), bars), QUALITY)
    return Shown(jpeg, hides_people=bool(people))


def _arrived(jpeg: bytes | None) -> bytes:
    if jpeg is None:
        raise NotFoundError("There is no such picture, or it has not arrived yet.")
    return jpeg


def _framings(sighting: Sighting, path: Sequence[Observation], region_of: Callable[[Box, Size], Box]) -> list[Framing]:
    size = sighting.media.width or 1, sighting.media.height or 1
    return [Framing(t, region_of(box, size)) for t, box, _ in path]


def _whereabouts(sighting: Sighting, t: float) -> list[Box]:
    """One box around where it may have been at this time, if it was there. Its stored path has gaps."""
    path = sighting.boxes
    if not path[0].t - NEAR_SECONDS <= t <= path[-1].t + NEAR_SECONDS:
        return []
    around = [box for at, box, _ in path if at <= t][-1:] + [box for at, box, _ in path if at >= t][:1]
    lefts, tops, rights, bottoms = zip(*(box.scaled(MARGIN).corners((1, 1)) for box in around), strict=True)
    return [Box(min(lefts), min(tops), max(rights) - min(lefts), max(bottoms) - min(tops))]


def _inside(region: Box, boxes: Sequence[Box]) -> Iterator[Box]:
    """Those that reach into the region, in fractions of it."""
    return (box.relative_to(region) for box in boxes if iou([box], [region]))
