"""Replacing a file's sightings with those of a later analysis, without losing what people decided about them.

An earlier sighting that a later one covers keeps its row, and so its id in the log of actions, and takes the later
one's `SightingFindings`. One that none covers goes, unless a person has judged it.
"""

from collections.abc import Sequence

import numpy as np
from sqlalchemy.orm import Session

from panthoot_cloud.sightings.relabelling import follow_label, relabel
from panthoot_cloud.sightings.removal import remove_sighting
from panthoot_cloud.store.tables import Face, Sighting
from panthoot_core.protocol.findings import Observation
from panthoot_core.vision.boxes import iou

SAME_THING_IOU = 0.3

NEAR_SECONDS = 1.0
"""Two analyses look at different frames, so a path counts as reaching this far past its ends."""


def revise(session: Session, earlier: Sequence[Sighting], later: Sequence[Sighting]) -> list[Sighting]:
    """The sightings that the file has from now on. The later ones must not be in the session."""
    heirs: dict[Sighting, list[Sighting]] = {new: [] for new in later}
    left = []
    # Two fragments of one animal can become one sighting, unless people said different things of them.
    for old in sorted(earlier, key=lambda old: (not old.is_judged, -len(old.boxes))):
        willing = [new for new in later if not heirs[new] or _can_join(old, heirs[new])]
        if not old.is_boxless and (heir := _best_cover(old, willing)):
            heirs[heir].append(old)
        else:
            left.append(old)
    # An animal that a person added without a box is whichever one the analysis has newly found.
    unclaimed = [new for new in later if not heirs[new] and new.kind == "animal"]
    for old, new in zip([old for old in left if old.is_boxless and not old.is_private], unclaimed, strict=False):
        heirs[new].append(old)
        left.remove(old)

    for old in earlier:
        old.track = -old.id
    session.flush()  # frees the track numbers
    kept = [_inherit(session, olds, new) if olds else new for new, olds in heirs.items()]
    for old in left:
        for face in old.faces:
            face.reported_as = None
        if old.is_judged:
            kept.append(old)
        else:
            remove_sighting(session, old)
    return kept


def _inherit(session: Session, olds: list[Sighting], new: Sighting) -> Sighting:
    row, *fragments = sorted(olds, key=lambda old: not old.decisions)
    old_faces = sorted((face for old in olds for face in old.faces), key=lambda face: face.face_track)
    reported_own = new.own_face.reported_as if new.own_face else None
    new_faces, new.faces = list(new.faces), []
    judged = [face for face in old_faces if face.is_judged]
    for face in judged:
        # It keeps the picture and vectors that the person saw. The new face track over it adds only its boxes.
        face.reported_as = None
        if twin := _best_cover(face, new_faces):
            face.reported_as, face.boxes, face.scene = twin.reported_as, twin.boxes, twin.scene
            new_faces.remove(twin)

    own = _own_face([*judged, *new_faces], reported_own)
    faces = sorted(
        (*judged, *new_faces), key=lambda face: (face is not own, face.reported_as is None, face.reported_as)
    )
    for face in set(old_faces) - set(judged):
        session.delete(face)
    for fragment in fragments:
        fragment.faces = []
    row.faces = faces
    for place, face in enumerate(faces):
        face.face_track, face.is_own = place, face is own
    for fragment in fragments:
        row.take_decisions(fragment)
        session.delete(fragment)

    row.take_findings(new)
    relabel(row, row.first, None)
    follow_label(session, row)
    return row


def _own_face(faces: Sequence[Face], reported_own: int | None) -> Face | None:
    """One that a person named stays the animal's own. Otherwise the later analysis decides, if it found any."""
    named = [face for face in faces if face.is_own and face.verdict == "confirmed"]
    reported = [face for face in faces if reported_own is not None and face.reported_as == reported_own]
    return next(iter(named or reported or [face for face in faces if face.is_own]), None)


def _can_join(old: Sighting, others: list[Sighting]) -> bool:
    individuals = {row.individual_id for each in (old, *others) for row in (each, each.own_face) if row} - {None}
    side_by_side = any(map(old.overlaps_in_time, others))
    return all(map(old.agrees_with, others)) and len(individuals) <= 1 and not side_by_side


def _best_cover[Tracked: (Sighting, Face)](old: Tracked, candidates: Sequence[Tracked]) -> Tracked | None:
    overlaps = [_overlap(old.boxes, candidate.boxes) for candidate in candidates]
    best = max(range(len(candidates)), key=lambda index: overlaps[index], default=None)
    return None if best is None or overlaps[best] == 0 else candidates[best]


def _overlap(old: Sequence[Observation], new: Sequence[Observation]) -> float:
    """The IoUs of the old boxes with the new path, summed over the time that they share; 0 unless they agree there."""
    shared = [each for each in old if new[0].t - NEAR_SECONDS <= each.t <= new[-1].t + NEAR_SECONDS]
    if not shared:
        return 0.0
    times, boxes, _ = zip(*shared[:: len(shared) // 100 + 1], strict=True)
    new_times, new_boxes, _ = zip(*new, strict=True)
    there = np.stack([np.interp(times, new_times, side) for side in np.transpose(new_boxes)], axis=1)
    mean = float(iou(boxes, there.astype(np.float32)).diagonal().mean())
    return mean * len(shared) if mean >= SAME_THING_IOU else 0.0
