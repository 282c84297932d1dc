"""Rebuilding the starter bundle from data. docs/models.md is its model card."""

import filecmp
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from panthoot_core.bundle import MANIFEST
from panthoot_core.starter import packaged_folder
from panthoot_export.assemble import Checkpoints, export_bundle
from panthoot_export.clip import CLIPS
from panthoot_training.detection.recipes import BODIES, FACES
from panthoot_training.detection.train import train_detector
from panthoot_training.identity.train import train_adapter
from panthoot_training.starter.sources import body_photos, face_photos

NAME = "starter"
VERSION = "1"
LICENCE = "LicenseRef-panthoot-starter-noncommercial"


def build_starter(data: Path, work: Path, out: Path) -> None:
    """Train the checkpoints that `work` lacks, export, and write to `out` what the package ships."""
    checkpoints = Checkpoints.under(work)
    if not checkpoints.detector.exists():
        train_detector(body_photos(data), BODIES, checkpoints.detector, work)
    if not checkpoints.face_detector.exists():
        train_detector(face_photos(data), FACES, checkpoints.face_detector, work)
    if not checkpoints.face_embedder.exists():
        train_adapter(data / "faces" / "train", checkpoints.face_embedder)

    for species_model in CLIPS:
        name = NAME if species_model == "base" else f"{NAME}-{species_model}"
        with TemporaryDirectory(dir=work) as staging:
            bundle = export_bundle(Path(staging), checkpoints, name, VERSION, LICENCE, species_model)
            (folder := packaged_folder(species_model, out)).mkdir(parents=True, exist_ok=True)
            for file in (*(file for file, entry in bundle.manifest.files.items() if not entry.hub), MANIFEST):
                if not ((out / file).exists() and filecmp.cmp(bundle.folder / file, out / file, shallow=False)):
                    shutil.copyfile(bundle.folder / file, folder / file)
