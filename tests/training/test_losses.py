"""Each term against the formula in its paper, written with loops."""

import numpy as np
import pytest
import torch
from scipy.special import log_softmax, softmax

from panthoot_export.networks.vit import Vit
from panthoot_training.pretraining.batches import Batch
from panthoot_training.pretraining.objective import Objective
from panthoot_training.pretraining.recipes import PRESETS, Recipe
from panthoot_training.pretraining.views import group_masks

RECIPE = Recipe(architecture="test_vit", steps=10, batch=4, prototypes=24, hidden=16, track_weight=0.5)
FACES, LOCAL = 4, 3
TRACKS, RIVALS = [7, 7, 9, 3], [-1, -1, 7, -1]


@pytest.fixture
def batch():
    random = np.random.default_rng(0)
    crops = [random.integers(256, size=(n, FACES, side, side, 3), dtype=np.uint8) for n, side in ((2, 64), (LOCAL, 32))]
    parts = *crops, group_masks(4, random).swapaxes(0, 1).copy(), TRACKS, RIVALS, []
    return Batch(*map(torch.tensor, parts))


def objective_of(recipe):
    torch.manual_seed(0)
    objective = Objective(Vit(recipe.architecture), recipe, mixed=False)
    for weight in objective.parameters():  # so that the teacher differs from the student, and faces from each other
        weight.data += 0.2 * torch.randn_like(weight)
    return objective


@torch.no_grad()
def tokens(network, picture, mask=None):
    """Through timm's own forward pass, with masked patches swapped in by a hook."""
    vit = network.backbone.vit

    def hide(_module, _inputs, patches):
        patches[0, mask] = network.mask_token

    hook = vit.patch_embed.register_forward_hook(hide if mask is not None else lambda *_: None)
    output = vit.forward_features(network.backbone.normalise(picture[None]))[0]
    hook.remove()
    return output


def unit(vector):
    vector = np.asarray(vector.detach(), np.float64)
    return vector / np.linalg.norm(vector, axis=-1, keepdims=True)


def scores(network, token):
    return unit(network.prototypes) @ unit(network.head(token))


def against_others(anchor, positive, negatives):
    """InfoNCE at a temperature of 0.1; the negatives come with their weights."""
    hit = np.exp(anchor @ positive / 0.1)
    return -np.log(hit / (hit + sum(weight * np.exp(anchor @ other / 0.1) for other, weight in negatives)))


def test_dinov2s_terms_and_centres_and_the_track_term(batch):
    objective = objective_of(RECIPE)
    student, teacher = objective.student, objective.teacher
    pairs = [(crop, face) for crop in range(2) for face in range(FACES)]
    told = {at: tokens(teacher, batch.global_crops[at]) for at in pairs}
    seen = {at: tokens(student, batch.global_crops[at], batch.masks[at]) for at in pairs}
    seen |= {
        (2 + crop, face): tokens(student, batch.local_crops[crop, face]) for crop, face in np.ndindex(LOCAL, FACES)
    }
    hidden = {at: 1 + np.flatnonzero(batch.masks[at]) for at in pairs}

    def cross_entropy(wanted, guessed, centre):
        return -softmax((scores(teacher, wanted) - centre) / 0.05) @ log_softmax(scores(student, guessed) / 0.1)

    class_centre = patch_centre = 0
    for _ in range(2):
        terms, _ = objective(batch, 0.05)
        distillation = [
            cross_entropy(told[crop, face][0], seen[other, face][0], class_centre)
            for crop, face in pairs
            for other in range(2 + LOCAL)
            if other != crop
        ]
        patches = sum(
            cross_entropy(told[at][place], seen[at][place], patch_centre) / len(hidden[at])
            for at in pairs
            for place in hidden[at]
        )
        assert terms["distillation"].item() == pytest.approx(np.mean(distillation), rel=1e-4)
        assert terms["patches"].item() == pytest.approx(patches / len(pairs), rel=1e-4)
        class_centre = 0.9 * class_centre + 0.1 * np.mean([scores(teacher, told[at][0]) for at in pairs], axis=0)
        masked = [scores(teacher, told[at][place]) for at in pairs for place in hidden[at]]
        patch_centre = 0.9 * patch_centre + 0.1 * np.mean(masked, axis=0)

    vectors = {at: unit(seen[at][0]) for at in pairs}
    nearest = [
        min(np.linalg.norm(vectors[crop, face] - vectors[crop, other]) for other in range(FACES) if other != face)
        for crop, face in pairs
    ]
    assert terms["uniformity"].item() == pytest.approx(0.1 * -np.log(nearest).sum() / FACES, rel=1e-3)

    def negatives(at):
        others = [(other, {TRACKS[at[1]], TRACKS[other[1]]}) for other in pairs]
        return [(vectors[other], 8 if both == {7, 9} else 1) for other, both in others if len(both) == 2]

    by_track = [
        against_others(vectors[one], vectors[other], negatives(one))
        for one in pairs
        for other in pairs
        if one != other and TRACKS[one[1]] == TRACKS[other[1]]
    ]
    assert terms["tracks"].item() == pytest.approx(0.5 * np.mean(by_track), rel=1e-4)


def test_simclrs_term(batch):
    objective = objective_of(RECIPE.model_copy(update={"objective": "simclr"}))
    student = objective.student
    vectors = {at: unit(student.head(tokens(student, batch.global_crops[at])[0])) for at in np.ndindex(2, FACES)}
    losses = [
        against_others(vector, vectors[1 - crop, face], [(v, 1) for (_, other), v in vectors.items() if other != face])
        for (crop, face), vector in vectors.items()
    ]
    assert objective(batch, 0.05)[0]["contrast"].item() == pytest.approx(np.mean(losses), rel=1e-4)


def test_the_teacher_follows_the_student_by_its_momentum():
    objective = objective_of(RECIPE)
    expected = 0.9 * objective.teacher.prototypes + 0.1 * objective.student.prototypes
    objective.follow(0.9)
    assert torch.allclose(objective.teacher.prototypes, expected, atol=1e-6)


def test_the_papers_schedules():
    recipe = PRESETS["vit-s16"]
    start, warm, end = (recipe.at(step) for step in (0, 25_000, 249_999))
    assert start == pytest.approx((0, 0.04, 0.992, 0.04), abs=1e-6)
    assert warm.rate == pytest.approx(4e-3 * (64 / 1024) ** 0.5)
    assert end == pytest.approx((1e-6, 0.4, 1, 0.07), abs=1e-7)
