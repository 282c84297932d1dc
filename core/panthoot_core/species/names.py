"""The vectors of animals' names, in the species embedder's space."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from panthoot_core.boxes import Floats
from panthoot_core.bundle import Bundle, NamesEntry
from panthoot_core.progress import progress
from panthoot_core.vectors import unit


def name_vectors(bundle: Bundle, names: Sequence[str]) -> Floats:
    """A bundle holds those of the shipped lists. Others are encoded now."""
    entry = bundle.manifest.species_names
    known = dict(zip(entry.names, np.load(bundle.folder / entry.vectors), strict=True))
    if own := [name for name in names if name not in known]:
        known |= zip(own, encode_names(bundle.folder, entry, own), strict=True)
    return np.array([known[name] for name in names], np.float32)


def encode_names(folder: Path, entry: NamesEntry, names: Sequence[str]) -> Floats:
    """For each name, the mean direction of its prompts. This is brief and rare, so the CPU always does it."""
    from tokenizers import Tokenizer

    from panthoot_core.engines.openvino import OpenVinoEngine  # slow to import

    tokeniser, engine = Tokenizer.from_file(str(folder / entry.tokeniser)), OpenVinoEngine(folder / entry.graph, "fp32")
    tokeniser.enable_truncation(entry.tokens)
    tokeniser.enable_padding(length=entry.tokens, pad_id=entry.padding)
    means = []
    for name in progress(names, "Encoding species names"):
        encoded = tokeniser.encode_batch([prompt.format(name) for prompt in entry.prompts])
        means.append(engine.run(np.array([each.ids for each in encoded], np.int32)).mean(axis=0))
    return unit(np.array(means))
