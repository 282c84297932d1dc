import numpy as np
import pytest
import torch
from support.exact import evaluator
from support.servers import builds_with_tensorrt

from panthoot_core.engines.backend import Backend
from panthoot_core.engines.parity import agreement, reference_input, reference_sample
from panthoot_core.media import read_picture
from panthoot_core.vision.pictures import fit
from panthoot_export.importers import read_source

ROLES = ("detector", "face_detector", "face_embedder", "species_embedder")


@pytest.mark.parametrize("role", ROLES)
def test_tensorrt_builds_the_engine_that_a_gpu_box_uses(bundle, role):
    assert builds_with_tensorrt(bundle, role)


@pytest.mark.slow
@pytest.mark.parametrize("role", ROLES)
def test_tensorrt_builds_an_engine_from_every_other_graph(bundle, role):
    assert all(
        builds_with_tensorrt(bundle, role, each) for each in bundle.manifest.models[role].graphs.keys() - {"fp16"}
    )


@pytest.mark.parametrize("role", ROLES)
def test_the_fp16_graph_passes_the_check_that_a_gpu_box_makes(bundle, role):
    entry = bundle.manifest.models[role]
    output = evaluator(bundle.folder / entry.graphs["fp16"])(reference_input(entry.size))
    assert agreement(reference_sample(output), entry.reference) >= 0.995


def test_real_faces_keep_their_cosine_with_pytorch(bundle, data):
    entry, photos = bundle.manifest.face_embedder, sorted((data / "faces" / "train").glob("*/*.jpg"))[::1000]
    pixels = np.stack([fit(read_picture(photo), entry.size, entry.max_stretch)[0] for photo in photos])
    with torch.no_grad():
        source = read_source("face_embedder", str(bundle.folder / "face_embedder.safetensors"))
        expected = source.module(torch.from_numpy(pixels)).numpy()
    assert np.vecdot(Backend("fp32").load(bundle, entry).run(pixels), expected).min() >= 0.999
    assert np.vecdot(evaluator(bundle.folder / entry.graphs["fp16"])(pixels), expected).min() >= 0.995
