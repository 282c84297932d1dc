"""Rebuilding the starter bundle from data. docs/models.md is its model card."""

import filecmp
import shutil
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from panthoot_core.bundles.manifest import MANIFEST, Bundle
from panthoot_core.bundles.starter import packaged_folder
from panthoot_core.inference.models import Models
from panthoot_export.assemble import export_bundle
from panthoot_export.importers import read_source
from panthoot_export.importers.clip import clip_source
from panthoot_export.importers.siglip import siglip_source
from panthoot_training.detection.recipes import BODIES, FACES
from panthoot_training.detection.train import train_detector
from panthoot_training.identity.train import train_adapter
from panthoot_training.starter.probe import train_probe
from panthoot_training.starter.sources import animal_photos, body_photos, face_photos

NAME = "starter"
VERSION = "2"
LICENCE = "LicenseRef-panthoot-starter-noncommercial"


def build_starter(data: Path, work: Path, out: Path) -> None:
    """Train the checkpoints that `work` lacks, export, and write to `out` what the package ships."""
    checkpoints = {role: work / f"{role}.safetensors" for role in ("detector", "face_detector", "face_embedder")}
    if not checkpoints["detector"].exists():
        train_detector(body_photos(data), BODIES, checkpoints["detector"], work)
    if not checkpoints["face_detector"].exists():
        train_detector(face_photos(data), FACES, checkpoints["face_detector"], work)
    if not checkpoints["face_embedder"].exists():
        train_adapter(data / "faces" / "train", checkpoints["face_embedder"])

    sources = {role: replace(read_source(role, str(path)), licence=LICENCE) for role, path in checkpoints.items()}
    with TemporaryDirectory(dir=work) as staging:
        int8 = {
            "detector": [photo.path for photo in body_photos(data)],
            "face_detector": [photo.path for photo in face_photos(data) if photo.path.is_relative_to(data / "apes")],
        }
        sources["species_embedder"] = siglip_source()
        base = _with_probe(export_bundle(Path(staging, "base"), sources, None, NAME, VERSION, int8), data)
        _package(base, out, out)
        large = export_bundle(
            Path(staging, "large"), {"species_embedder": clip_source()}, base, f"{NAME}-large", VERSION
        )
        _package(large, packaged_folder("large", out), out)


def _with_probe(bundle: Bundle, data: Path) -> Bundle:
    probes = train_probe(animal_photos(data), Models(bundle))
    names = bundle.manifest.species_names.model_copy(update={"probes": probes})
    manifest = bundle.manifest.model_copy(update={"species_names": names})
    (bundle.folder / MANIFEST).write_text(manifest.model_dump_json(indent=1, exclude_none=True) + "\n", "utf-8")
    return Bundle.read(bundle.folder)


def _package(bundle: Bundle, folder: Path, root: Path) -> None:
    """Copy what is neither on the hub nor in `root` already."""
    folder.mkdir(parents=True, exist_ok=True)
    for file in (*(file for file, entry in bundle.manifest.files.items() if not entry.hub), MANIFEST):
        if not ((root / file).exists() and filecmp.cmp(bundle.folder / file, root / file, shallow=False)):
            shutil.copyfile(bundle.folder / file, folder / file)
