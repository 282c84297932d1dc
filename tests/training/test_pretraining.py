import subprocess
import sys

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from safetensors.torch import load_file
from support.servers import free_port
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from typer.testing import CliRunner

from panthoot.main import app
from panthoot_core.bundles.provenance import PictureSet
from panthoot_core.errors import PanthootError
from panthoot_core.vision.pictures import to_jpeg
from panthoot_export.networks.checkpoints import history_in
from panthoot_export.networks.vit import Vit, load_vit, save_vit
from panthoot_training.mining.corpus import Filter, write_corpus
from panthoot_training.mining.harvest import FoundFace, Harvest
from panthoot_training.pretraining.batches import Batches, Weighted
from panthoot_training.pretraining.faces import FaceSet
from panthoot_training.pretraining.monitor import Monitor, spread
from panthoot_training.pretraining.recipes import Recipe
from panthoot_training.pretraining.views import group_masks

SMALL = {"architecture": "test_vit", "global_pixels": 64, "local_pixels": 32, "prototypes": 64, "hidden": 32}
SMALL["layer_scale"] = 1  # or all faces would start as one vector, and rounding would pick their neighbours


def noise(seed):
    return Image.fromarray(np.random.default_rng(seed).integers(256, size=(6, 6, 3), dtype=np.uint8)).resize((80, 80))


def corpus(folder):
    """Six clips, each with two tracks that share their three frames."""

    def face(number):
        place = {"track": number % 2, "t": number % 6 // 2}
        return FoundFace(**place, confidence=0.9, species="chimpanzee", pixels=80, jpeg=to_jpeg(noise(number), 90))

    clips = [Harvest(media=str(clip), faces=tuple(map(face, range(6 * clip, 6 * clip + 6)))) for clip in range(6)]
    write_corpus(folder, "test", clips, Filter())
    return folder


@pytest.fixture(scope="module")
def faces(tmp_path_factory):
    return corpus(tmp_path_factory.mktemp("corpus"))


def arguments(faces, folder, *more):
    recipe = [word for name, value in SMALL.items() for word in ("--set", f"{name}={value}")]
    places = faces, "--work", folder, "--out", folder / "out.safetensors"
    words = *places, "--preset", "vit-s16", "--steps", 6, "--batch", 8, "--track-weight", 1, *recipe, *more
    return ["train", "embedder", *map(str, words)]


def train(*words):
    return CliRunner().invoke(app, arguments(*words), catch_exceptions=False).stdout


def curve(folder, name):
    return [each.value for each in EventAccumulator(str(folder / "curves")).Reload().Scalars(name)]


@pytest.mark.skipif(torch.cuda.is_available(), reason="only a CPU repeats a run to the same bits")
@pytest.mark.parametrize("objective", ["dinov2", "simclr"])
def test_a_stopped_and_resumed_run_equals_an_unbroken_one(faces, tmp_path, objective):
    train(faces, tmp_path / "whole", "--objective", objective)
    assert "Stopped at step 2" in train(faces, tmp_path / "cut", "--objective", objective, "--stop-after", 2)
    train(faces, tmp_path / "cut", "--objective", objective, "--workers", 1)
    whole, cut = (load_file(tmp_path / name / "out.safetensors") for name in ("whole", "cut"))
    assert all(torch.equal(whole[key], cut[key]) for key in whole)
    assert curve(tmp_path / "cut", "loss") == curve(tmp_path / "whole", "loss")
    assert len(set(curve(tmp_path / "cut", "loss"))) == 6
    with pytest.raises(PanthootError, match="a run with another batch"):
        train(faces, tmp_path / "cut", "--objective", objective, "--batch", 4)


def test_a_work_folder_is_tied_to_the_very_faces_and_a_finished_run_says_so(tmp_path):
    for name, first in {"ours": 0, "others": 100}.items():
        (tmp_path / name).mkdir()
        for number in range(16):
            noise(first + number).save(tmp_path / name / f"{number}.jpg")
    options = tmp_path / "work", "--steps", 2, "--track-weight", 0
    for stop, ending in ((("--stop-after", 1), "Stopped at step 1"), ((), "Wrote")):
        assert ending in train(tmp_path / "ours", *options, *stop)
        with pytest.raises(PanthootError, match="a run with another set of faces"):
            train(tmp_path / "others", *options)
    assert "Nothing was trained" in train((tmp_path / "ours").rename(tmp_path / "moved"), *options)


def test_a_model_from_mid_run_can_be_continued_and_keeps_its_history(faces, tmp_path):
    train(faces, tmp_path / "first", "--stop-after", 2)
    midway = tmp_path / "first" / "latest.safetensors"
    assert history_in(midway).remark == "step 2 of 6"
    earlier = PictureSet.of(tmp_path / "earlier", [b"a face"])
    save_vit(load_vit(midway), midway, history_in(midway).continued(earlier).model_copy(update={"licence": "CC-BY-NC"}))

    train(faces, tmp_path / "second", "--weights", midway, "--steps", 1, "--set", "seed=1")
    before, after = load_file(midway), load_file(continued := tmp_path / "second" / "out.safetensors")
    assert all(torch.allclose(before[key], after[key], atol=1e-3) for key in before)
    history = history_in(continued)
    assert (history.licence, history.trained_on) == ("CC-BY-NC", (FaceSet(faces).record, earlier))
    with pytest.raises(PanthootError, match="a run with another starting checkpoint"):
        train(faces, tmp_path / "second", "--weights", continued, "--steps", 1, "--set", "seed=1")


def test_a_run_that_ends_collapsed_says_so(faces, tmp_path):
    assert "one vector for every face" in train(faces, tmp_path, "--steps", 1, "--set", "layer_scale=1e-5")
    assert history_in(tmp_path / "out.safetensors").collapsed


def test_the_presets_drop_paths_and_size_simclrs_batch_as_the_paper_does(faces, tmp_path, monkeypatch):
    recipes = []
    monkeypatch.setattr("panthoot_training.pretraining.run.pretrain", lambda _, recipe, *__: recipes.append(recipe))
    for objective in ("dinov2", "simclr"):
        words = faces, "--preset", "vit-s16", "--objective", objective, "--work", tmp_path, "--out", "a.safetensors"
        CliRunner().invoke(app, ["train", "embedder", *map(str, words)], catch_exceptions=False)
    assert [recipe.batch for recipe in recipes] == [64, 1024]
    blocks = Vit("test_vit", drop_path=recipes[0].drop_path).vit.blocks
    assert {path.drop_prob for block in blocks for path in (block.drop_path1, block.drop_path2)} == {0.3}


@pytest.mark.skipif(torch.cuda.device_count() == 1, reason="each process takes a GPU of its own")
@pytest.mark.parametrize("objective", ["dinov2", "simclr"])
def test_two_torchrun_processes_with_checkpointing_agree_with_one(faces, tmp_path, objective):
    options = "--objective", objective, "--fp32", "--set", "drop_path=0", "--steps", 3, "--stop-after", 2
    train(faces, tmp_path / "one", *options)
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2", "--master-addr", "127.0.0.1"]
    words = arguments(faces, tmp_path / "two", *options, "--checkpointing")
    subprocess.run([*torchrun, "--master-port", str(free_port()), "-m", "panthoot", *words], check=True)

    # Adam's first moments are sums of the gradients, so they show what its own rescaling would hide.
    one, two = (torch.load(tmp_path / name / "state.pt") for name in ("one", "two"))
    moments = [
        torch.cat([each["exp_avg"].flatten() for each in run["optimiser"]["state"].values()]) for run in (one, two)
    ]
    assert (moments[0] - moments[1]).norm() < 0.01 * moments[0].norm()
    for centre in ("distillation.center", "patches.center.center"):
        assert torch.allclose(one["objective"][centre], two["objective"][centre], atol=1e-4)


def test_sources_are_drawn_by_weight_and_groups_hold_tracks_that_met(faces):
    recipe = Recipe(**SMALL, steps=1, batch=400, local_crops=1, track_weight=1)
    batch = Batches([Weighted(FaceSet(faces), 3), Weighted(FaceSet(faces), 1)], recipe, 16)[0]
    groups = batch.tracks.reshape(-1, 4)
    assert (batch.tracks >> 32).float().mean() == pytest.approx(0.25, abs=0.1)
    assert (groups[:, 0] == groups[:, 1]).float().mean() > 0.9
    assert (batch.rivals.reshape(-1, 4)[:, 2] == groups[:, 0]).float().mean() > 0.9
    assert batch.global_crops.shape == (2, 400, 64, 64, 3)


@given(st.integers(0, 10**6), st.sampled_from([2, 14, 16]))
def test_every_group_hides_as_many_patches_in_half_of_its_crops(seed, side):
    hidden = sorted(group_masks(side, np.random.default_rng(seed)).sum(axis=(2, 3)).ravel())
    assert hidden == [0] * 4 + [np.ceil(share * side**2) for share in np.linspace(0.1, 0.5, 4)]


def test_corrupt_crops_are_counted_and_skipped(tmp_path, caplog):
    shard = corpus(tmp_path / "faces") / "shard-00000.tar"
    shard.write_bytes(shard.read_bytes().replace(b"\xff\xd8\xff\xe0", b"rot!", 3))
    assert "Wrote" in train(shard.parent, tmp_path, "--batch", 32)
    assert "Passed over 3 corrupt" in caplog.text


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda folder: [path.unlink() for path in folder.iterdir()], "holds 0 faces"),
        (lambda folder: folder.rename(folder.with_name("moved")), "is not a folder"),
        (lambda folder: (folder / "shard-00000.tar").unlink(), "names shard-00000.tar, which is not beside it"),
        (lambda folder: (folder / "faces.csv").unlink(), "lacks its faces.csv"),
        (lambda folder: (folder / "shard-00000.tar").write_bytes(bytes(99)), "cannot be read"),
    ],
)
def test_an_empty_or_mislaid_data_set_is_refused_before_training(tmp_path, spoil, cause):
    spoil(corpus(tmp_path / "faces"))
    with pytest.raises(PanthootError, match=cause):
        train(tmp_path / "faces", tmp_path / "work")
    assert not (tmp_path / "work").exists()


def test_simulated_tracks_are_runs_of_numbers_within_one_folder(tmp_path):
    for name, numbers in {"a": [8, 9, 11, 20, 21, 100], "b": range(101, 111)}.items():
        (tmp_path / name).mkdir()
        for number in numbers:
            noise(number).save(tmp_path / name / f"{number}-1.jpg")
    assert FaceSet(tmp_path, simulate_tracks=True).tracks.tolist() == [0, 0, 0, 1, 1, 2, *[3] * 10]
    assert not FaceSet(tmp_path).has_tracks


def test_collapse_is_warned_of_once_and_only_after_the_warm_up(tmp_path, caplog):
    monitor, alike = Monitor(tmp_path, 0, None), {"spread": spread(torch.ones(8, 16) + torch.randn(8, 16) / 1000)}
    monitor.record(1, alike, warmed_up=False)
    monitor.record(2, {"spread": spread(torch.randn(8, 16))}, warmed_up=True)
    for step in (3, 4):
        monitor.record(step, alike, warmed_up=True)
    assert [record.message[:35] for record in caplog.records] == ["Step 3: the embeddings have collaps"]
