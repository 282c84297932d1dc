"""The density estimate: its agreement with secr, its time, and its bias and coverage in simulated surveys.

    OPENBLAS_NUM_THREADS=1 python benchmarks/population.py reference FOLDER
    OPENBLAS_NUM_THREADS=1 python benchmarks/population.py growth
    OPENBLAS_NUM_THREADS=1 python benchmarks/population.py coverage [--surveys N]

FOLDER has a folder for each survey, with captures.txt, traps.txt and secr.json.
"""

import argparse
import json
import resource
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from panthoot_cloud.population.estimate import estimate
from panthoot_cloud.population.evidence import TooFewError
from panthoot_cloud.population.secr_files import read_surveys
from panthoot_cloud.population.simulation import Forest
from panthoot_cloud.population.summary import as_record
from panthoot_core.runtime.progress import progress

FIGURES = ("density", "se", "lower", "upper", "g0", "sigma")

FORESTS = {
    "alone": Forest(),
    "parties of 5": Forest(party=5),
    "parties of 5, 70% named": Forest(party=5, named=0.7),
    "communities of 15, in changing parties of 5": Forest(party=15, named=1 / 3),
    "parties of 5, 6 long occasions": Forest(party=5, occasions=6, g0=0.2),
    "alone, 0.6 a km²": Forest(density=0.6),
    "parties of 5, 0.6 a km²": Forest(density=0.6, party=5),
}


@contextmanager
def timed(name: str) -> Iterator[None]:
    wall, cpu = time.perf_counter(), time.process_time()
    yield
    print(f"{name}: {time.process_time() - cpu:.3f} s of CPU, {time.perf_counter() - wall:.3f} s on the clock")


def reference(folder: Path) -> None:
    for fit in sorted(folder.glob("*/secr.json")):
        secr = json.loads(fit.read_text())
        for buffer in (secr["buffer"], None):
            with timed(f"{fit.parent.name}, {'given' if buffer else 'chosen'} buffer"):
                found = estimate(
                    read_surveys(fit.with_name("captures.txt"), [fit.with_name("traps.txt")]), buffer=buffer
                )
            record = as_record(found)
            print(f"  furthest from secr: {max(abs(record[each] / secr[each] - 1) for each in FIGURES):.3%}")


def growth() -> None:
    for columns, rows in ((10, 5), (10, 10), (20, 10), (20, 20)):
        survey = Forest(density=1.15, g0=0.01, columns=columns, rows=rows, occasions=365).survey(0)
        size = f"{len(survey.places)} places, {len(survey.individuals)} individuals, {len(survey.captures)} captures"
        with timed(f"{size}, 365 occasions"):
            estimate([survey])
        if len(survey.places) == 200:
            with timed("  by sex"):
                estimate([survey], by_sex=True)
            uneven = survey.usage * np.random.default_rng(0).uniform(0.5, 1, survey.usage.shape)
            with timed("  with a different usage in every cell"):
                estimate([replace(survey, usage=uneven)])
        print(f"  peak memory so far: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB")


def coverage(surveys: int) -> None:
    print("animals | individuals seen | refused | bias | plain interval holds | interval holds | widened")
    for name, forest in FORESTS.items():
        found = []
        for seed in progress(range(surveys), name):
            with suppress(TooFewError):
                found.append(estimate([forest.survey(seed)]))
        truth = forest.density
        shares = (
            np.mean([each.density.value / truth - 1 for each in found]),
            np.mean([each.plain.lower <= truth <= each.plain.upper for each in found]),
            np.mean([each.density.lower <= truth <= each.density.upper for each in found]),
            np.mean([each.party_size > 1 for each in found]),
        )
        seen = round(np.mean([each.individuals for each in found]))
        print(name, seen, surveys - len(found), *(f"{share:.1%}" for share in shares), sep=" | ", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parts = parser.add_subparsers(dest="part", required=True)
    parts.add_parser("reference").add_argument("folder", type=Path)
    parts.add_parser("growth")
    parts.add_parser("coverage").add_argument("--surveys", type=int, default=200)
    options = vars(parser.parse_args())
    {"reference": reference, "growth": growth, "coverage": coverage}[options.pop("part")](**options)


if __name__ == "__main__":
    main()
