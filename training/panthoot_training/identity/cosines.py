"""What an embedder's cosines mean, measured on individuals that it was not trained on."""

import numpy as np

from panthoot_cloud.matching.enrolled import Enrolled
from panthoot_export.adapter import AdapterSettings
from panthoot_training.evaluation.discovery import evaluate_discovery

SPLIT_SHARE = 0.1
"""Of consecutive photos of one individual, this share is less alike than `different_below`."""

FALSE_PAIRS = 1e-4
"""Of pairs of two individuals, this share is more alike than `same_above`: 1% of strangers, against 100 faces."""

GROUP_PURITY = 0.97
"""Above the 95% that is wanted, since the threshold is picked on the very faces that measure it."""


def measure_cosines(faces: Enrolled) -> AdapterSettings:
    vectors = faces.vectors()
    cosines, same = vectors @ vectors.T, faces.individuals[:, None] == faces.individuals
    same_above = float(np.quantile(cosines[~same], 1 - FALSE_PAIRS))
    group_above = same_above
    while group_above > 0 and (evaluate_discovery(faces, group_above - 0.01).purity or 1) >= GROUP_PURITY:
        group_above -= 0.01
    return AdapterSettings(
        dimensions=vectors.shape[1],
        different_below=round(
            min(float(np.quantile(cosines.diagonal(1)[same.diagonal(1)], SPLIT_SHARE)), group_above), 3
        ),
        same_above=round(same_above, 3),
        group_above=round(group_above, 3),
    )
