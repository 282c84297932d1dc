"""Re-classification, by either method."""

from functools import partial
from typing import Literal

import numpy as np

from panthoot_cloud.reclassification.detections import Detections, Fitted, Result
from panthoot_cloud.reclassification.learner import Learner
from panthoot_cloud.reclassification.paper import reclassify_as_paper

Method = Literal["neighbours", "paper"]


def fit(detections: Detections, method: Method, precision: float) -> Fitted:
    """`precision` is the learner's target; the paper's thresholds are fixed."""
    if len(detections.vectors) != len(detections.labels) or not np.isfinite(detections.vectors).all():
        raise ValueError("each detection needs one finite embedding")
    if method == "paper" or not detections.labels:
        return partial(reclassify_as_paper, detections)
    return Learner(detections, precision).taught


def reclassify(detections: Detections, method: Method, precision: float) -> Result:
    """With no answers."""
    return fit(detections, method, precision)({})
