"""Making a bundle of named models, and putting an official model into the one in use."""

import shutil
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from panthoot_core.bundles.manifest import Bundle
from panthoot_core.inference.selection import Selection
from panthoot_core.media.files import PHOTO_SUFFIXES, expand
from panthoot_core.settings import Settings
from panthoot_core.vision.boxes import Size
from panthoot_export.assemble import export_bundle
from panthoot_export.importers import read_source
from panthoot_export.official import checked, download, official_model
from panthoot_training.identity.cosines import measure_source


def export_models(
    out: Path,
    named: Mapping[str, str],
    base: Bundle,
    name: str,
    version: str | None,
    size: Size | None,
    int8: Path | None,
    named_faces: Path | None,
) -> Bundle:
    """`named` has a model for each role that changes. `named_faces` measure the face embedder among them."""
    photos = expand([int8], PHOTO_SUFFIXES) if int8 else []
    sources = {role: read_source(role, model, size) for role, model in named.items()}
    if named_faces:
        embedder = sources["face_embedder"]
        measured = measure_source(embedder, named_faces)
        sources["face_embedder"] = replace(embedder, fields={**embedder.fields, **measured})
    calibration = dict.fromkeys(sources or base.manifest.models, photos) if photos else None
    return export_bundle(out, sources, base, name, version, calibration)


def install_official(
    name: str, file: Path | None, settings: Settings, int8: Path | None, named_faces: Path | None
) -> Bundle:
    """Without its `file`, the model is downloaded."""
    (key, model), selection = official_model(name), Selection(settings)
    base, downloads = selection.current().bundle, settings.private_data() / "downloads" / key
    named = {model.role: f"{model.origin}:{checked(model, file) if file else download(model, downloads)}"}
    title = "+".join(dict.fromkeys([*base.manifest.name.split("+"), key]))[-100:]
    with TemporaryDirectory(dir=settings.data) as staging:
        bundle = export_models(Path(staging, "bundle"), named, base, title, None, model.size, int8, named_faces)
        installed = selection.installed_bundles.install(bundle, selection.test)
    shutil.rmtree(downloads, ignore_errors=True)
    return installed
