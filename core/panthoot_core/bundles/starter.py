"""The starter bundle: graphs and heads from this package, joined with backbone weights from the hub."""

import json
import shutil
from pathlib import Path

from filelock import FileLock

from panthoot_core.bundles.hub import download
from panthoot_core.bundles.manifest import MANIFEST, Bundle, matches
from panthoot_core.durable import replacing
from panthoot_core.errors import PanthootError

PACKAGED = Path(__file__).parents[1] / "starter_bundle"


def install_starter(folder: Path, weights_from: Path | None = None, species_model: str = "base") -> Bundle:
    """Make `folder` hold this version's starter, fetching only what it lacks: a whole one needs no network."""
    packaged = packaged_folder(species_model)
    manifest = Bundle.read(packaged).manifest
    bundle, (earlier_name, earlier_files) = Bundle(folder, manifest), _held_in(folder)
    if (folder / MANIFEST).exists() and earlier_name != manifest.name:
        raise PanthootError(f"{folder} holds another bundle. Choose an empty folder.")
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / ".lock"):
        carried = [
            name
            for name, entry in manifest.files.items()
            if entry.on_demand and weights_from and (weights_from / name).exists() and not matches(folder / name, entry)
        ]
        if not (lacking := [*bundle.faulty_files(), *carried]) and _same_manifest(folder, packaged):
            return bundle
        # Weights come first, so that an earlier starter stays whole if they cannot be had.
        for name in sorted(lacking, key=lambda name: not manifest.files[name].hub):
            entry, own = manifest.files[name], packaged if (packaged / name).exists() else PACKAGED
            if entry.hub and not weights_from:
                download(entry, entry.hub, folder / name)
            else:
                _copy(name, weights_from if entry.hub and weights_from else own, folder)
        _copy(MANIFEST, packaged, folder)
        for path in folder.iterdir():
            if path.name in earlier_files - manifest.files.keys():
                path.unlink()
        return Bundle.open(folder)


def is_starter(bundle: Bundle, species_model: str) -> bool:
    return _same_manifest(bundle.folder, packaged_folder(species_model))


def packaged_folder(species_model: str, root: Path = PACKAGED) -> Path:
    """That of another species model holds only the files that differ."""
    return root if species_model == "base" else root / species_model


def _copy(name: str, source: Path, target: Path) -> None:
    """Through a new file, since a running process may have the old one mapped into memory."""
    with replacing(target / name) as unfinished:
        shutil.copyfile(source / name, unfinished)


def _held_in(folder: Path) -> tuple[object, set[str]]:
    """The name and files of the bundle there. Read loosely, since another version of panthoot may have written it."""
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        return manifest["name"], set(manifest.get("files", ()))
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        return None, set()


def _same_manifest(folder: Path, packaged: Path) -> bool:
    return (folder / MANIFEST).exists() and (folder / MANIFEST).read_bytes() == (packaged / MANIFEST).read_bytes()
