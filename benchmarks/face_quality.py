"""What int8 vectors, HQ's stored copies of faces, and small faces cost in identification.

    python benchmarks/face_quality.py GALLERY QUERIES

Both are folders of named head crops. Each figure is the class-averaged share of right first candidates.
"""

import argparse
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import numpy as np

from panthoot.commands.common import load_models, load_settings
from panthoot_cloud.individuals.folder import named_photos
from panthoot_cloud.matching.enrolled import Enrolled
from panthoot_core.inference.faces import stored_jpeg
from panthoot_core.media import read_picture
from panthoot_core.runtime.progress import progress
from panthoot_core.vision.boxes import WHOLE_FRAME, Floats
from panthoot_core.vision.pictures import Picture, cut, from_jpeg
from panthoot_core.vision.vectors import pack
from panthoot_training.evaluation.reid import first_candidate
from panthoot_training.evaluation.splits import Split

SIDES = (96, 64, 48, 32)


def stored(crop: Picture) -> Picture:
    return from_jpeg(stored_jpeg(crop))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", type=Path, nargs=2)
    gallery, queries = map(named_photos, parser.parse_args().folders)
    names = sorted({name for name, _ in gallery + queries})
    embedder = load_models(load_settings(None)).face_embedder

    @cache
    def vector(path: Path, change: Callable[[Picture], Picture]) -> Floats:
        return embedder.embed([change(read_picture(path))])[0]

    def embed(photos: list[tuple[str, Path]], change: Callable[[Picture], Picture] = Picture.copy) -> Enrolled:
        packed = [pack(vector(path, change)) for _, path in progress(photos, "Embedding")]
        return Enrolled.of(packed, [names.index(name) for name, _ in photos], [""] * len(photos))

    def unrounded(photos: list[tuple[str, Path]]) -> Enrolled:
        return replace(embed(photos), packed=np.stack([vector(path, Picture.copy) for _, path in photos]))

    def show(case: str, known: Enrolled, asked: Enrolled) -> None:
        print(f"{case}: {first_candidate(Split(known, asked), 'fitted'):.1%}", flush=True)

    known, asked = embed(gallery), embed(queries)
    show("as they are", known, asked)
    show("without rounding to int8", unrounded(gallery), unrounded(queries))
    show("gallery embedded from stored copies", embed(gallery, stored), asked)
    for side in SIDES:
        show(f"queries of {side} pixels", known, embed(queries, partial(cut, box=WHOLE_FRAME, max_side=side)))


if __name__ == "__main__":
    main()
