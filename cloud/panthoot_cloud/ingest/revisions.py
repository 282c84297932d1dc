"""Replacing a file's sightings with those of a later analysis, without losing what people decided about them.

An earlier sighting that a later one covers keeps its row, and so its id in the log of actions, and takes the later
one's findings. One that none covers goes, unless a person has judged it.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sqlalchemy.orm import Session

from panthoot_cloud.species.relabelling import follow_label
from panthoot_cloud.store.tables import Face, Sighting
from panthoot_core.vision.boxes import iou

SAME_THING_IOU = 0.3

NEAR_SECONDS = 1.0
"""Two analyses look at different frames, so a path counts as reaching this far past its ends."""

_A_PERSONS = {"label", "lineage", "corrected_by", "stage", "stage_score"}
_HQS = {"id", "media_id", "history", "camera_id", "taken_at", "spot_id", "held", "private"}
_FINDINGS = set(Sighting.__table__.columns.keys()) - _A_PERSONS - _HQS


def revise(session: Session, earlier: Sequence[Sighting], later: Sequence[Sighting]) -> list[Sighting]:
    """The sightings that the file has from now on. The later ones must not be in the session."""
    heirs: dict[Sighting, list[Sighting]] = {new: [] for new in later}
    left = []
    # Two fragments of one animal can become one sighting, unless people said different things of them.
    for old in sorted(earlier, key=lambda old: (not old.is_judged, -len(old.boxes))):
        willing = [new for new in later if not heirs[new] or _can_join(old, heirs[new])]
        if heir := _best_cover(old, willing):
            heirs[heir].append(old)
        else:
            left.append(old)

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
            _remove(session, old)
    return kept


def _inherit(session: Session, olds: list[Sighting], new: Sighting) -> Sighting:
    row, *fragments = sorted(olds, key=lambda old: not old.corrected_by)
    old_faces = sorted((face for old in olds for face in old.faces), key=lambda face: face.face_track)
    new_faces, new.faces = list(new.faces), []
    judged = [face for face in old_faces if face.is_judged]
    for face in judged:
        # It keeps the picture and vectors that the person saw. The new face track over it adds only its boxes.
        face.reported_as = None
        if twin := _best_cover(face, new_faces):
            face.reported_as, face.boxes, face.scene = twin.reported_as, twin.boxes, twin.scene
            new_faces.remove(twin)

    own = [face for face in judged if face.face_track == 0 and face.verdict == "confirmed"]
    others = sorted(
        (face for face in (*judged, *new_faces) if face not in own),
        key=lambda face: (face.reported_as is None, face.reported_as),
    )
    for face in set(old_faces) - set(judged):
        session.delete(face)
    for fragment in fragments:
        fragment.faces = []
    row.faces = [*own, *others]
    for place, face in enumerate(row.faces):
        face.face_track = place
    for fragment in fragments:
        session.delete(fragment)

    for name in _FINDINGS if row.corrected_by else _FINDINGS | _A_PERSONS:
        setattr(row, name, getattr(new, name))
    follow_label(session, row)
    return row


def _remove(session: Session, sighting: Sighting) -> None:
    for face in sighting.faces:
        session.delete(face)
    session.delete(sighting)


def _can_join(old: Sighting, others: list[Sighting]) -> bool:
    together = [old, *others]
    labels = {each.label for each in together if each.corrected_by}
    individuals = {face.individual_id for each in together for face in each.faces[:1] if face.individual_id}
    side_by_side = any(_overlap_in_time(old, other) for other in others)
    return len(labels) <= 1 and len(individuals) <= 1 and not side_by_side


def _overlap_in_time(one: Sighting, other: Sighting) -> bool:
    return bool(one.boxes[0][0] <= other.boxes[-1][0] and other.boxes[0][0] <= one.boxes[-1][0])


def _best_cover(old: Sighting | Face, candidates: Sequence[Any]) -> Any:  # noqa: ANN401  (of the candidates' type)
    overlaps = [_overlap(old.boxes, candidate.boxes) for candidate in candidates]
    best = max(range(len(candidates)), key=lambda index: overlaps[index], default=None)
    return None if best is None or overlaps[best] == 0 else candidates[best]


def _overlap(old: list[Any], new: list[Any]) -> float:
    """The IoUs of the old boxes with the new path, summed over the time that they share; 0 unless they agree there."""
    path = np.array(new, np.float32)
    shared = [row for row in old if path[0, 0] - NEAR_SECONDS <= row[0] <= path[-1, 0] + NEAR_SECONDS]
    if not shared:
        return 0.0
    rows = np.array(shared[:: len(shared) // 100 + 1], np.float32)
    there = np.stack([np.interp(rows[:, 0], path[:, 0], path[:, column]) for column in range(1, 5)], axis=1)
    mean = float(iou(rows[:, 1:5], there.astype(np.float32)).diagonal().mean())
    return mean * len(shared) if mean >= SAME_THING_IOU else 0.0
