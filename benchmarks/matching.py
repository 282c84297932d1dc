"""HQ with a large gallery of synthetic faces: the time to restart, the time of one match, and memory.

    python benchmarks/matching.py [FACES ...]

Each figure comes from a fresh process that opens a real SQLite store, as HQ does at start.
"""

import argparse
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from sqlalchemy import insert

from panthoot_cloud.individuals.galleries import Galleries
from panthoot_cloud.individuals.spaces import register_space
from panthoot_cloud.matching.gallery import MATCHERS, Query
from panthoot_cloud.store import Store, state_of
from panthoot_cloud.store.tables import Embedding, Face, Individual
from panthoot_core.bundles.manifest import Bundle
from panthoot_core.bundles.starter import PACKAGED
from panthoot_core.inference.models import Models
from panthoot_core.runtime.progress import progress
from panthoot_core.settings import Settings
from panthoot_core.vision.boxes import Floats
from panthoot_core.vision.vectors import pack, unit

FACES_EACH = 100
QUERIES = 200
SPECIES = "chimpanzee"

EMBEDDER = Models(Bundle.read(PACKAGED)).face_embedder
"""Only its fingerprint and dimensions are used."""


def faces_of(individual: int, count: int) -> Floats:
    centre, *noise = np.random.default_rng(individual).standard_normal(
        (1 + count, EMBEDDER.entry.dimensions), np.float32
    )
    return unit(centre + 1.5 * np.array(noise))


def fill(data: Path, faces: int) -> None:
    space = EMBEDDER.entry.fingerprint
    alike = {"face_track": 0, "boxes": [], "encounter": "", "pixels": 120, "species": SPECIES, "verdict": "confirmed"}
    with Store.open(Settings(data=data)) as store, store.writing() as session:
        register_space(session, space, EMBEDDER.entry.dimensions)
        state_of(session).face_space = space
        execute = session.connection().execute
        for who in progress(range(faces // FACES_EACH), "Filling the store"):
            packed = dict(enumerate(map(pack, faces_of(who, FACES_EACH)), who * FACES_EACH))
            execute(insert(Individual), {"id": who, "name": str(who), "species": SPECIES, "retired": False})
            execute(insert(Face), [{"id": n, "scene": str(n), "individual_id": who, **alike} for n in packed])
            execute(insert(Embedding), [{"face_id": n, "space": space, "vector": v} for n, v in packed.items()])


def measure(data: Path, matcher: str) -> str:
    started = time.perf_counter()
    with Store.open(Settings(data=data)) as store, store.reading() as session:
        gallery = Galleries(matcher).of(session, SPECIES, EMBEDDER.entry)
    restart = time.perf_counter() - started

    milliseconds, right = [], 0
    for who in np.resize(gallery.faces.ids, QUERIES).tolist():
        query = Query(faces_of(who, FACES_EACH + 1)[-1], 120)
        started = time.perf_counter()
        right += gallery.match(query).candidates[0].individual == who
        milliseconds.append(1000 * (time.perf_counter() - started))
    median, slow = np.percentile(milliseconds, [50, 99])
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return (
        f"{len(gallery.faces):>9} faces, {matcher:<7}: match {median:.1f} ms (99%: {slow:.1f}), "
        f"{right}/{QUERIES} right, restart {restart:.1f} s, peak {peak:.0f} MB"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("faces", type=int, nargs="*", default=[100_000, 1_000_000])
    for faces in parser.parse_args().faces:
        with (
            TemporaryDirectory() as folder,
            ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool,
        ):
            pool.submit(fill, Path(folder), faces).result()
            for matcher in MATCHERS:
                print(pool.submit(measure, Path(folder), matcher).result(), flush=True)


if __name__ == "__main__":
    main()
