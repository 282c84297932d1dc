import numpy as np
import pytest
import torch
from PIL import ImageOps
from support.samples import Population

from panthoot_core.errors import PanthootError
from panthoot_core.media import read_picture
from panthoot_export.networks import adapter
from panthoot_export.networks.adapter import FaceEmbedder, load_adapter
from panthoot_training.identity import train, views
from panthoot_training.identity.cosines import measure_cosines
from panthoot_training.identity.views import as_batch
from panthoot_training.identity.whitening import part_worth, spread_whitening

WHO = torch.arange(10).repeat_interleave(30)


def test_whitening_shrinks_what_varies_within_individuals_and_keeps_what_differs_between_them():
    torch.manual_seed(0)
    faces = torch.stack([torch.randn(300), WHO.float()], dim=1)
    assert spread_whitening(faces[None], WHO).diagonal().tolist() == pytest.approx([0, 1], abs=0.05)


def test_a_part_that_only_tells_recordings_apart_is_worth_less_than_one_that_tells_individuals_apart():
    torch.manual_seed(0)
    by_individual, by_recording = torch.randn(10, 16)[WHO], torch.randn(60, 16).repeat_interleave(5, dim=0)
    described = torch.stack([by_individual, by_recording], dim=1)[None] + 0.5 * torch.randn(2, 300, 2, 16)
    individual, recording = part_worth(described, WHO)
    assert individual > 0.5 > 0.1 > recording


def test_strangers_seldom_reach_the_measured_cosine_of_one_individual():
    settings = measure_cosines(Population(20, nuisance=0.2).enrolled(range(20), 20))
    strangers = Population(200, nuisance=0.2, seed=1).faces(range(200))
    assert ((strangers[:100] @ strangers[100:].T) > settings.same_above).mean() < 0.002
    assert settings.different_below <= settings.group_above <= settings.same_above


def test_a_trained_adapter_tells_its_individuals_apart_and_ignores_mirroring(data, tmp_path, monkeypatch):
    """In small, with 36 patches to a face."""
    for module in (adapter, views):
        monkeypatch.setattr(module, "SIZE", (84, 84))
    monkeypatch.setitem(adapter.PART_CHANNELS, "base", 16)
    for name, value in {"DRAFT_CHANNELS": 32, "NUISANCES": 40, "DIMENSIONS": 240}.items():
        monkeypatch.setattr(train, name, value)
    for individual in sorted((data / "faces" / "train").iterdir())[:6]:
        (tmp_path / individual.name).mkdir()
        for photo in sorted(individual.iterdir())[:8]:
            (tmp_path / individual.name / photo.name).symlink_to(photo)
    train.train_adapter(tmp_path, out := tmp_path / "adapter.safetensors")

    crops = [read_picture(path) for path in sorted(tmp_path.glob("*/*.jpg"))[::4]]
    with torch.no_grad():
        *faces, mirrored = FaceEmbedder(load_adapter(out)[0])(as_batch([*crops, ImageOps.mirror(crops[0])])).numpy()
    assert mirrored @ faces[0] > 0.999
    assert (np.inner(faces[::2], faces[1::2]).argmax(axis=1) == range(6)).all()


def test_too_few_faces_are_refused_before_any_work(tmp_path):
    (tmp_path / "Kuba").mkdir()
    (tmp_path / "Kuba" / "1.jpg").touch()
    with pytest.raises(PanthootError, match="needs 6 individuals"):
        train.train_adapter(tmp_path, tmp_path / "adapter.safetensors")
