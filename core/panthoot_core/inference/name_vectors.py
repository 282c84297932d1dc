"""The vectors of animals' names, in the species embedder's space."""

import logging
import string
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from panthoot_core.bundles.hub import fetch_on_demand
from panthoot_core.bundles.manifest import Bundle, NamesEntry
from panthoot_core.engines.cache import EngineCache
from panthoot_core.runtime.progress import progress
from panthoot_core.vision.boxes import Floats
from panthoot_core.vision.vectors import unit

log = logging.getLogger(__name__)


def name_vectors(bundle: Bundle, cache: EngineCache, names: Sequence[str]) -> Floats:
    """A bundle holds those of the shipped lists. Others are encoded once, which takes the text tower."""
    entry = bundle.manifest.species_names
    known = dict(zip(entry.names, np.load(bundle.folder / entry.vectors), strict=True))
    if own := [name for name in names if name not in known]:
        known |= zip(own, _own_vectors(bundle, cache, own), strict=True)
    return np.array([known[name] for name in names], np.float32)


def _own_vectors(bundle: Bundle, cache: EngineCache, names: list[str]) -> Floats:
    entry = bundle.manifest.species_names
    key = bundle.manifest.digest(entry.graph, *entry.weights, entry.tokeniser), entry.prompts, names
    if cached := cache.find(key):
        return np.fromfile(cached, np.float32).reshape(len(names), -1)
    log.info("The species list has names that no shipped list has, such as %r, so they are encoded", names[0])
    fetch_on_demand(bundle)
    encoded = encode_names(bundle.folder, entry, names)
    cache.store(key, encoded.tobytes)
    return encoded


def encode_names(folder: Path, entry: NamesEntry, names: Sequence[str]) -> Floats:
    """For each name, the mean direction of its prompts. This is brief and rare, so the CPU always does it."""
    from tokenizers import Tokenizer

    from panthoot_core.engines.openvino import OpenVinoEngine  # slow to import

    tokeniser, engine = Tokenizer.from_file(str(folder / entry.tokeniser)), OpenVinoEngine(folder / entry.graph, "fp32")
    tokeniser.enable_truncation(entry.tokens)
    tokeniser.enable_padding(length=entry.tokens, pad_id=entry.padding)
    means = []
    for name in progress(names, "Encoding species names"):
        prompts = [prompt.format(name) for prompt in entry.prompts]
        encoded = tokeniser.encode_batch([*map(_plain, prompts)] if entry.plain_words else prompts)
        means.append(engine.run(np.array([each.ids for each in encoded], np.int32)).mean(axis=0))
    return unit(np.array(means))


def _plain(text: str) -> str:
    return " ".join(text.lower().translate(str.maketrans("", "", string.punctuation)).split())
