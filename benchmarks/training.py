"""Crops a second from the loader, and from a training step.

    python benchmarks/training.py FACES [--batch N] [--steps N] [--preset vit-s16]

FACES is a mined corpus or a folder of head crops. Each face gives two global and eight local crops.
"""

import argparse
import time
from pathlib import Path

from panthoot_training.pretraining.batches import Batches, Weighted
from panthoot_training.pretraining.faces import FaceSet
from panthoot_training.pretraining.recipes import PRESETS
from panthoot_training.pretraining.run import Machinery, Trainer, loader_of


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("faces", type=Path)
    parser.add_argument("--batch", type=int, default=16)
    parser.add_argument("--steps", type=int, default=3)
    parser.add_argument("--preset", choices=PRESETS, default="vit-s16")
    arguments = parser.parse_args()
    recipe = PRESETS[arguments.preset].model_copy(update={"batch": arguments.batch})
    crops = (2 + recipe.local_crops) * recipe.batch

    for name, machinery in {
        "in FP32": Machinery(mixed_precision=False),
        "by default": Machinery(),
        "with checkpointing": Machinery(checkpointing=True),
    }.items():
        trainer = Trainer(recipe, machinery)
        batches = Batches([Weighted(FaceSet(arguments.faces), 1)], recipe, trainer.objective.result.patch)
        trainer.learn(batch := batches[0])
        started = time.perf_counter()
        for _ in range(arguments.steps):
            trainer.learn(batch)
        print(f"A step {name}: {crops * arguments.steps / (time.perf_counter() - started):.0f} crops a second")

    loaded = iter(loader_of(batches, range(20 * arguments.steps + 1)))
    next(loaded)
    started = time.perf_counter()
    print(f"The loader: {crops * sum(1 for _ in loaded) / (time.perf_counter() - started):.0f} crops a second")


if __name__ == "__main__":
    main()
