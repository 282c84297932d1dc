"""The field's own models: where their makers publish them, and under what terms."""

import hashlib
import http.client
import logging
import urllib.request
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import NamedTuple

from panthoot_core.durable import replacing
from panthoot_core.errors import PanthootError
from panthoot_core.runtime.progress import progress
from panthoot_core.vision.boxes import Size

log = logging.getLogger(__name__)

MEGADETECTOR = "https://github.com/agentmorris/MegaDetector/releases/download/v1000.0"
MEGADETECTOR_6 = "https://zenodo.org/records/15398270/files"
CHIMPUFE = "https://github.com/v-iashin/ChimpUFE/releases/download"
SPECIESNET = "https://www.kaggle.com/api/v1/models/google/speciesnet/pyTorch"

_AGPL = "AGPL-3.0: whoever offers it to others, over a network too, must offer the source of the whole program"
_NON_COMMERCIAL = "CC BY-NC-SA 4.0: non-commercial use only, with credit to Iashin et al. (2025), and shared alike"

_MEGABYTE = 1 << 20


class Official(NamedTuple):
    role: str
    origin: str
    url: str
    terms: str
    size: Size | None = None
    md5: str | None = None
    """Where its makers publish one."""


def _version_6(file: str, size: Size = (1280, 960)) -> Official:
    return Official("detector", "ultralytics", f"{MEGADETECTOR_6}/MDV6-{file}.pt", _AGPL, size)


def _version_1000(tree: str, size: Size, md5: str) -> Official:
    return Official("detector", "ultralytics", f"{MEGADETECTOR}/md_v1000.0.0-{tree}.pt", _AGPL, size, md5)


OFFICIAL: Mapping[str, Official] = {
    "megadetector-sorrel": _version_1000("sorrel", (960, 736), "4339a2c8af7a381f18ded7ac2a4df03e"),
    "megadetector-larch": _version_1000("larch", (640, 480), "cab94ebd190c2278e12fb70ffd548b6d"),
    "megadetector-v6-yolov9-c": _version_6("yolov9-c"),
    "megadetector-v6-yolov9-e": _version_6("yolov9-e-1280"),
    "megadetector-v6-yolov10-c": _version_6("yolov10-c"),
    "megadetector-v6-yolov10-e": _version_6("yolov10-e-1280"),
    "megadetector-v6-rtdetr-c": _version_6("rtdetr-c", (1280, 1280)),
    "chimpufe": Official("face_embedder", "chimpufe", f"{CHIMPUFE}/v1.1/25-08-29T11-49-28_340k.pth", _NON_COMMERCIAL),
    "chimpufe-detector": Official(
        "face_detector", "chimpufe", f"{CHIMPUFE}/v1.0/yolox_best_only_model.pth", _NON_COMMERCIAL
    ),
    "speciesnet": Official("species_classifier", "speciesnet", f"{SPECIESNET}/v4.0.3a/1/download", "Apache-2.0"),
}

ALIASES = {"megadetector": "megadetector-sorrel"}


def official_model(name: str) -> tuple[str, Official]:
    """With its full name."""
    key = ALIASES.get(name.lower(), name.lower())
    if key not in OFFICIAL:
        raise PanthootError(f"{name} is neither a bundle's folder nor one of {', '.join([*ALIASES, *OFFICIAL])}.")
    return key, OFFICIAL[key]


def download(model: Official, folder: Path) -> Path:
    """A file that is already in the folder, whole, is not fetched again."""
    folder.mkdir(parents=True, exist_ok=True)
    target = folder / model.url.rpartition("/")[2]
    if target.exists() and _is_genuine(model, target):
        return target
    log.info("Fetching %s", model.url)
    try:
        with replacing(target) as unfinished:
            with urllib.request.urlopen(model.url, timeout=60) as response, unfinished.open("wb") as file:
                megabytes = iter(partial(response.read, _MEGABYTE), b"")
                file.writelines(
                    progress(megabytes, "Fetching, in MB", response.length and response.length // _MEGABYTE + 1)
                )
                if response.length:
                    raise OSError("the connection broke off")
            if not _is_genuine(model, unfinished):
                raise OSError("its checksum is not the one that its makers publish")
    except (OSError, http.client.HTTPException) as error:
        raise PanthootError(f"Cannot fetch {model.url}: {error}. Fetch it elsewhere, and give it as --file.") from error
    return target


def checked(model: Official, file: Path) -> Path:
    """A file that the user brought is held to the same checksum as a download."""
    if not _is_genuine(model, file):
        raise PanthootError(
            f"{file} is not {model.url.rpartition('/')[2]}: its checksum is not the one that its makers publish. "
            f"Fetch it again. For a model of your own, use `panthoot export bundle --{model.role.replace('_', '-')}`."
        )
    return file


def _is_genuine(model: Official, path: Path) -> bool:
    if model.md5 is None:
        return True
    with path.open("rb") as file:
        return hashlib.file_digest(file, partial(hashlib.md5, usedforsecurity=False)).hexdigest() == model.md5
