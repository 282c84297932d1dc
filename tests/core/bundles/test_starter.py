import json
import os
import subprocess
import sys

import numpy as np
import pytest

from panthoot_core.bundles.manifest import MANIFEST, Bundle
from panthoot_core.bundles.starter import PACKAGED, install_starter
from panthoot_core.engines.backend import Backend
from panthoot_core.engines.parity import reference_input, reference_sample
from panthoot_core.errors import PanthootError
from panthoot_core.species.site_list import shipped_taxa

ROLES = ("detector", "face_detector", "face_embedder", "species_embedder")


def offline(*arguments):
    command = [sys.executable, "-m", "panthoot", "models", *arguments]
    return subprocess.run(command, env=os.environ | {"HF_HUB_OFFLINE": "1"}, capture_output=True, text=True)


def test_the_package_ships_at_most_15_mb_and_no_path_of_the_machine_that_made_it():
    files = list(PACKAGED.rglob("*.*"))
    assert sum(file.stat().st_size for file in files) <= 15_000_000
    assert [file.name for file in files if b"site-packages" in file.read_bytes()] == []


@pytest.mark.parametrize("role", ROLES)
def test_the_cpu_engine_gives_what_pytorch_gave(bundle, role):
    entry = bundle.manifest.models[role]
    first, second = Backend("fp32", "cpu").load(bundle, entry).run(np.repeat(reference_input(entry.size), 2, axis=0))
    assert reference_sample(first[None]) == pytest.approx(entry.reference, abs=2e-3)
    assert (first == second).all()


def test_a_second_start_needs_no_network(bundle):
    assert offline("show").returncode == 0


def test_without_network_or_weights_the_error_says_how_to_bring_them(tmp_path):
    result = offline("fetch", tmp_path)
    assert result.returncode == 1
    assert "panthoot models install DIR" in result.stderr
    assert "Traceback" not in result.stderr


def test_a_carried_bundle_installs_and_damage_to_it_is_caught_and_mended(bundle, tmp_path):
    installed = install_starter(tmp_path, weights_from=bundle.folder)
    (tmp_path / "detector.safetensors").write_bytes(b"cut")
    with pytest.raises(PanthootError, match=r"damaged files: detector\.safetensors"):
        Bundle.open(tmp_path)
    assert install_starter(tmp_path) == Bundle.open(tmp_path) == installed


def test_another_versions_starter_is_replaced_but_another_bundle_is_not(bundle, tmp_path):
    (tmp_path / MANIFEST).write_text('{"name": "mine"}')
    with pytest.raises(PanthootError, match="holds another bundle"):
        install_starter(tmp_path, weights_from=bundle.folder)
    (tmp_path / MANIFEST).write_text('{"name": "starter", "format": 0, "files": {"clip.safetensors": {}}}')
    (tmp_path / "clip.safetensors").touch()
    assert install_starter(tmp_path, weights_from=bundle.folder).manifest == bundle.manifest
    assert not (tmp_path / "clip.safetensors").exists()


def test_a_first_run_fetches_at_most_700_mb_and_no_text_tower():
    manifest = Bundle.read(PACKAGED).manifest
    assert sum(entry.size for entry in manifest.needed_files.values() if entry.hub) <= 700_000_000
    assert manifest.needed_files.keys().isdisjoint(manifest.species_names.weights)
    assert {taxon.name for taxon in shipped_taxa()} <= {*manifest.species_names.names}


def test_a_manifest_cannot_reach_outside_its_folder(tmp_path):
    manifest = json.loads((PACKAGED / MANIFEST).read_text())
    manifest["files"]["../outside"] = {"sha256": "0" * 64, "size": 0}
    (tmp_path / MANIFEST).write_text(json.dumps(manifest))
    with pytest.raises(PanthootError, match="outside the bundle"):
        Bundle.read(tmp_path)
