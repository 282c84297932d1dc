"""Whose face it is."""

from collections.abc import Sequence

import numpy as np

from panthoot_agent.analysis.tracker import best_pairs
from panthoot_core.inference.faces import WITHIN_BODY
from panthoot_core.protocol.findings import FaceTrack
from panthoot_core.vision.boxes import Box, containment

FACE_AREA_SHARE = 0.06
"""Of a whole ape's box. Only the order of magnitude matters."""

SIZE_WEIGHT = 0.1


def owners(faces: Sequence[Box], bodies: Sequence[Box]) -> list[int]:
    """For each face in one frame, the index of its body.

    A body takes one face while another body could take the next, so an infant with a box of its own gets its
    face although that lies inside its mother's box too. An infant without one is listed with its mother.
    """
    inside = containment(faces, bodies)
    shares = np.array([[face.area / body.area for body in bodies] for face in faces]).reshape(inside.shape)
    misfit = np.abs(np.log(shares / FACE_AREA_SHARE)).clip(max=4)
    affinity = ((inside >= WITHIN_BODY) * (inside - SIZE_WEIGHT * misfit)).astype(np.float32)
    paired = best_pairs(affinity, least=0.05)
    return [paired.get(row, int(affinity[row].argmax())) for row in range(len(faces))]


def own_face_first(face_tracks: Sequence[FaceTrack]) -> tuple[FaceTrack, ...]:
    """Order one body's face tracks: best first, but behind them all any that shared a frame with a larger face."""
    largest: dict[float, float] = {}
    for face_track in face_tracks:
        for t, box, _ in face_track.boxes:
            largest[t] = max(largest.get(t, 0.0), box.area)

    def rank(face_track: FaceTrack) -> tuple[bool, float]:
        carried = any(box.area < largest[t] for t, box, _ in face_track.boxes)
        return carried, -face_track.quality

    return tuple(sorted(face_tracks, key=rank))
