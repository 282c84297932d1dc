"""What a checkpoint from `panthoot train` brings into a bundle, and which are refused."""

import shutil

import numpy as np
import pytest
import torch
from PIL import Image
from support.tiny import tiny_bundle
from typer.testing import CliRunner

from panthoot.main import app
from panthoot_core.bundles.manifest import Bundle
from panthoot_core.bundles.provenance import PictureSet
from panthoot_core.bundles.starter import PACKAGED
from panthoot_core.errors import PanthootError
from panthoot_export.networks.checkpoints import History, history_in
from panthoot_export.networks.vit import Vit, save_vit


@pytest.fixture
def named(tmp_path):
    for number in range(100):
        (folder := tmp_path / "named" / str(number % 5)).mkdir(parents=True, exist_ok=True)
        pixels = np.random.default_rng(number).integers(256, size=(4, 4, 3), dtype=np.uint8)
        Image.fromarray(pixels).save(folder / f"{number}.png")
    return tmp_path / "named"


@pytest.fixture
def export(tmp_path):
    def run(history, *options, layer_scale=1.0):
        torch.manual_seed(0)
        save_vit(Vit("test_vit", layer_scale=layer_scale), file := tmp_path / "vit.safetensors", history)
        base = tiny_bundle(tmp_path / "base").folder
        words = "--face-embedder", file, "--name", "own", "--out", tmp_path / "out", "--base", base, *options
        CliRunner().invoke(app, ["export", "bundle", *map(str, words)], catch_exceptions=False)
        return Bundle.open(tmp_path / "out").manifest.face_embedder

    return run


def test_a_model_from_mid_run_says_so_with_its_licence_and_its_pictures(export, tmp_path):
    seen = (PictureSet.of(tmp_path / "mined", [b"a face"]),)
    entry = export(History(licence="CC-BY-4.0", trained_on=seen, remark="step 2 of 6"))
    assert (entry.source, entry.licence, entry.trained_on) == (
        "a trained test_vit, after step 2 of 6",
        "CC-BY-4.0",
        seen,
    )


@pytest.mark.parametrize("found_by", ["its run", "the named faces", "the export itself"])
def test_a_collapsed_embedder_is_refused(export, named, tmp_path, found_by):
    options = ("--named-faces", named) * (found_by == "the named faces")
    in_run = found_by == "its run"
    with pytest.raises(PanthootError, match="has collapsed"):
        export(History(collapsed=True) if in_run else None, *options, layer_scale=1.0 if in_run else 1e-5)
    assert not (tmp_path / "out").exists()


def test_an_embedder_is_not_calibrated_on_its_training_faces(export, named):
    history = History(trained_on=(PictureSet.of_files(named / "3", (named / "3").iterdir()),))
    with pytest.raises(PanthootError, match=r"is in 3 \(20 pictures.*which the embedder was trained on"):
        export(history, "--named-faces", named)


@pytest.mark.parametrize("role", ["detector", "face_detector", "face_embedder"])
def test_a_copy_of_one_of_the_starters_files_keeps_its_licence(tmp_path, role):
    shutil.copy(PACKAGED / f"{role}.safetensors", copy := tmp_path / "mine.safetensors")
    assert history_in(copy).continued().licence == "LicenseRef-panthoot-starter-noncommercial"
