import json
import os

import numpy as np
import open_clip
import pytest
import timm
import torch
from safetensors.torch import load_file, save_file
from support.exact import evaluator
from support.stand_ins import chimpufe_embedder
from torchvision import transforms

from panthoot_core.bundles.starter import PACKAGED
from panthoot_core.errors import PanthootError
from panthoot_core.inference.name_vectors import name_vectors
from panthoot_export.assemble import PROMPTS
from panthoot_export.importers import read_source
from panthoot_export.networks.backbones import IMAGENET

AS_IMAGENET = transforms.Compose([transforms.ToTensor(), transforms.Normalize(*IMAGENET)])


def least_cosine(ours, network, inputs):
    with torch.no_grad():
        theirs = torch.nn.functional.normalize(network(torch.stack(inputs))).numpy()
    assert (theirs @ theirs.T).min() < 0.99  # the network tells these pictures apart
    return np.vecdot(ours, theirs).min()


@pytest.fixture(scope="module")
def chimpufe():
    return chimpufe_embedder()


@pytest.mark.slow
def test_chimpufes_embedder_keeps_its_cosines(exported, chimpufe, faces, tmp_path):
    network, teacher = chimpufe
    torch.save({"teacher": teacher}, tmp_path / "340k.pth")
    models = exported("face_embedder", f"chimpufe:{tmp_path / '340k.pth'}")
    inputs = [AS_IMAGENET(face) for face in faces]
    half = evaluator(models.bundle.folder / "face_embedder.fp16.onnx")(np.stack(faces))
    assert least_cosine(models.face_embedder.embed(faces), network, inputs) >= 0.999
    assert least_cosine(half, network, inputs) >= 0.995
    assert models.face_embedder.entry.licence == "CC-BY-NC-SA-4.0"


def test_a_missing_or_extra_key_is_refused_by_name(chimpufe, tmp_path):
    teacher = chimpufe[1] | {"backbone.register_tokens": torch.zeros(1, 4, 768)}
    del teacher["backbone.blocks.2.7.attn.qkv.bias"]
    torch.save({"teacher": teacher}, tmp_path / "other.pth")
    with pytest.raises(PanthootError, match=r"lacks blocks\.7\.attn\.qkv\.bias; it has the unknown register_tokens"):
        read_source("face_embedder", f"chimpufe:{tmp_path / 'other.pth'}")


def test_so_is_one_in_this_projects_checkpoint(tmp_path):
    weights = load_file(PACKAGED / "detector.safetensors")
    weights["extra"] = weights.pop("kinds.bias")
    settings = json.dumps({"kinds": ["animal", "person", "vehicle"], "size": [448, 294], "start_score": 0.3})
    save_file(weights, tmp_path / "head.safetensors", {"panthoot": settings})
    with pytest.raises(PanthootError, match=r"lacks kinds\.bias; it has the unknown extra"):
        read_source("detector", str(tmp_path / "head.safetensors"))


def test_a_chimpufe_file_cannot_run_code(tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    torch.save({"teacher": MakesAFolder()}, tmp_path / "bad.pth")
    with pytest.raises(PanthootError, match="nothing but tensors"):
        read_source("face_embedder", f"chimpufe:{tmp_path / 'bad.pth'}")
    assert not (tmp_path / "ran").exists()


def test_a_timm_model_keeps_its_cosines_at_the_size_of_a_crop(exported, faces):
    name = "vit_small_patch14_dinov2.lvd142m"
    embedder = exported("face_embedder", f"timm:{name}").face_embedder
    network = timm.create_model(name, pretrained=True, img_size=224).eval()
    assert least_cosine(embedder.embed(faces), network, [AS_IMAGENET(face) for face in faces]) >= 0.999


def test_an_open_clip_model_brings_both_of_its_towers(exported, faces, tmp_path):
    torch.manual_seed(0)
    tower = {"width": 64, "layers": 2}
    config = {
        "embed_dim": 32,
        "vision_cfg": tower | {"image_size": 224, "patch_size": 32, "head_width": 32},
        "text_cfg": tower | {"context_length": 32, "vocab_size": 49408, "heads": 2},
    }
    clip = open_clip.CLIP(**config).eval()
    (folder := tmp_path / "clip").mkdir()
    save_file(clip.state_dict(), folder / "open_clip_model.safetensors")
    preparation = dict(zip(("mean", "std"), IMAGENET, strict=True))
    (folder / "open_clip_config.json").write_text(json.dumps({"model_cfg": config, "preprocess_cfg": preparation}))

    models = exported("species_embedder", f"open_clip:local-dir:{folder}")
    inputs = [AS_IMAGENET(face) for face in faces]
    assert least_cosine(models.species_embedder.embed(faces), clip.encode_image, inputs) >= 0.999
    names = ["chimpanzee", "zenker's fruit bat"]
    for name, ours in zip(names, name_vectors(models.bundle, models.backend.cache, names), strict=True):
        tokens = open_clip.tokenize([prompt.format(name) for prompt in PROMPTS], 32)
        theirs = clip.encode_text(tokens, normalize=True).mean(dim=0).detach().numpy()
        assert ours @ theirs / np.linalg.norm(theirs) >= 0.999
