"""The starter bundle: graphs and heads from this package, joined with backbone weights from the hub."""

import json
import logging
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock

from panthoot_core.bundle import MANIFEST, Bundle, FileEntry, HubFile
from panthoot_core.errors import PanthootError

log = logging.getLogger(__name__)

PACKAGED = Path(__file__).with_name("starter_bundle")

_BY_HAND = """To bring the bundle by hand:
  1. on a machine with internet access, run `panthoot models fetch DIR`;
  2. copy DIR to this machine, for example on a USB stick;
  3. here, run `panthoot models install DIR`, or give the command `--bundle DIR`."""


def install_starter(folder: Path, weights_from: Path | None = None, species_model: str = "base") -> Bundle:
    """Make `folder` hold this version's starter, fetching only what it lacks: a whole one needs no network."""
    packaged = packaged_folder(species_model)
    manifest = Bundle.read(packaged).manifest
    bundle = Bundle(folder, manifest)
    if (folder / MANIFEST).exists() and _name_in(folder / MANIFEST) != manifest.name:
        raise PanthootError(f"{folder} holds another bundle. Choose an empty folder.")
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / ".lock"):
        if not (faulty := bundle.faulty_files()) and _same_manifest(folder, packaged):
            return bundle
        for name in faulty:
            entry, target = manifest.files[name], folder / name
            target.parent.mkdir(parents=True, exist_ok=True)
            if entry.hub and not weights_from:
                _download(entry, entry.hub, target)
            else:
                # Through a new file, since a running process may have the old one mapped into memory.
                own = packaged if (packaged / name).exists() else PACKAGED
                source = weights_from if entry.hub and weights_from else own
                shutil.copyfile(source / name, unfinished := target.with_suffix(".part"))
                unfinished.replace(target)
        shutil.copyfile(packaged / MANIFEST, unfinished := folder / f"{MANIFEST}.part")
        unfinished.replace(folder / MANIFEST)
        return Bundle.open(folder)


def is_starter(bundle: Bundle, species_model: str) -> bool:
    return _same_manifest(bundle.folder, packaged_folder(species_model))


def packaged_folder(species_model: str, root: Path = PACKAGED) -> Path:
    """That of another CLIP holds only the files that differ."""
    return root if species_model == "base" else root / species_model


def _name_in(manifest: Path) -> object:
    """Read loosely, since another version of panthoot may have written it."""
    try:
        return json.loads(manifest.read_bytes())["name"]
    except (ValueError, KeyError, TypeError):
        return None


def _same_manifest(folder: Path, packaged: Path) -> bool:
    return (folder / MANIFEST).exists() and (folder / MANIFEST).read_bytes() == (packaged / MANIFEST).read_bytes()


def _download(entry: FileEntry, source: HubFile, target: Path) -> None:
    from huggingface_hub import hf_hub_download  # slow to import

    log.info(
        "Fetching %s from huggingface.co (%d MB, once)", f"{source.repository}/{source.filename}", entry.size // 10**6
    )
    try:
        with TemporaryDirectory(dir=target.parent, prefix=".download-") as staging:
            fetched = hf_hub_download(source.repository, source.filename, revision=source.revision, local_dir=staging)
            Path(fetched).replace(target)
    except Exception as error:  # the hub client passes on the errors of whichever HTTP library it uses
        cause = str(error).strip().partition("\n")[0]
        raise PanthootError(f"Cannot fetch {source.repository} from huggingface.co: {cause}\n{_BY_HAND}") from error
