"""Seconds to re-classify synthetic detections that are already embedded, by each method.

python benchmarks/refit.py [DETECTIONS ...]
"""

import argparse
import time
from typing import get_args

import numpy as np

from panthoot_cloud.reclassification.detections import Detections, Labelled
from panthoot_cloud.reclassification.methods import Method, reclassify
from panthoot_core.species.ensemble import first_label
from panthoot_core.species.site_list import SiteList
from panthoot_core.species.taxonomy import Guess
from panthoot_core.vision.vectors import unit

DIMENSIONS = 512


def synthetic(count: int) -> Detections:
    """Savanna species, some far commoner than others, from a classifier that is often unsure."""
    taxa, random = SiteList.named("african-savanna").taxa, np.random.default_rng(0)
    true = (random.zipf(1.3, count) - 1) % len(taxa)
    centres = random.standard_normal((len(taxa), DIMENSIONS), np.float32)
    odds = np.exp(random.normal(size=(count, len(taxa))) + np.eye(len(taxa))[true] * random.uniform(2, 9, (count, 1)))
    labels = []
    for scores in odds / odds.sum(axis=1, keepdims=True):
        top_five = [Guess(taxa[column], float(scores[column])) for column in np.argsort(-scores)[:5]]
        labels.append(Labelled(*first_label("animal", 0.9, top_five)[:2], top_five))
    return Detections(labels, unit(centres[true] + 2 * random.standard_normal((count, DIMENSIONS), np.float32)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("detections", type=int, nargs="*", default=[15_000, 150_000])
    for count in parser.parse_args().detections:
        made = synthetic(count)
        for method in get_args(Method):
            started = time.perf_counter()
            refined = len(reclassify(Detections(made.labels, made.vectors), method, 0.95).refinements)
            print(f"{count:>8} detections, {method:<10}: {time.perf_counter() - started:.1f} s, {refined} refined")


if __name__ == "__main__":
    main()
