"""Re-classification, by either method."""

from typing import Literal

import numpy as np

from panthoot_cloud.reclassification.detections import Detections, Result
from panthoot_cloud.reclassification.neighbours import reclassify_by_neighbours
from panthoot_cloud.reclassification.paper import reclassify_as_paper

Method = Literal["neighbours", "paper"]


def reclassify(detections: Detections, method: Method, precision: float) -> Result:
    """`precision` is the target of `neighbours`; the paper's thresholds are fixed."""
    if len(detections.vectors) != len(detections.labels) or not np.isfinite(detections.vectors).all():
        raise ValueError("each detection needs one finite embedding")
    if method == "paper" or not detections.labels:
        return reclassify_as_paper(detections)
    return reclassify_by_neighbours(detections, precision)
