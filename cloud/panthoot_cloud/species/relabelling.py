"""What follows when a sighting's label changes, and what happens to a correction when its clip is analysed again."""

from collections.abc import Sequence

from sqlalchemy.orm import Session

from panthoot_cloud.store import state_of
from panthoot_cloud.store.tables import Sighting
from panthoot_core.boxes import Box, iou
from panthoot_core.species.taxonomy import Taxon, ape_species

SAME_ANIMAL_IOU = 0.3


def follow_label(session: Session, sighting: Sighting) -> None:
    """Its faces move to that species' gallery, unless a person has judged them."""
    species = ape_species(Taxon(sighting.label, tuple(sighting.lineage)))
    for face in sighting.faces:
        if face.verdict is None and face.species != species:
            face.species, face.match = species, None
            state_of(session).catalogue_version += 1


def carry_corrections(session: Session, earlier: Sequence[Sighting], later: Sequence[Sighting]) -> None:
    """Each correction goes to the later sighting that best covers the same boxes at the same times."""
    for old in (sighting for sighting in earlier if sighting.corrected_by):
        overlaps = [_overlap(old, new) for new in later]
        if max(overlaps, default=0) >= SAME_ANIMAL_IOU:
            new = later[overlaps.index(max(overlaps))]
            new.label, new.lineage, new.corrected_by = old.label, old.lineage, old.corrected_by
            follow_label(session, new)


def _overlap(old: Sighting, new: Sighting) -> float:
    """The mean IoU of the old boxes with the new ones that are nearest in time, within a second."""
    total = 0.0
    for t, *box, _ in old.boxes:
        nearest_t, *nearest, _ = min(new.boxes, key=lambda row: abs(row[0] - t))
        total += float(iou([Box(*box)], [Box(*nearest)])[0, 0]) * (abs(nearest_t - t) <= 1)
    return total / len(old.boxes)
