"""Each stage against values worked out by hand, or by PyTorch."""

import numpy as np
import pytest
import torch
from support.samples import sure, taxon, unsure

from panthoot_cloud.reclassification import paper, triplets
from panthoot_cloud.reclassification.detections import Labelled
from panthoot_core.species.taxonomy import ANIMAL, BIRD, BLANK, HUMAN, MAMMAL, Guess

LION, IMPALA = taxon("lion"), taxon("impala")


def at(*degrees):
    return np.stack([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))], axis=1).astype(np.float32)


def test_stage_1_accepts_a_label_of_any_rank_from_0_8():
    labels = [
        Labelled(LION, 0.8),
        Labelled(LION, 0.79),
        Labelled(MAMMAL, 0.9),
        Labelled(HUMAN, 0.9),
        unsure(BIRD, crow=0.5),
        unsure(),
    ]
    assert [paper.is_anchor(label) for label in labels] == [True, False, True, False, True, False]


def test_stage_2_needs_three_birds_and_0_3_between_them():
    three = {"crow": 0.1, "ostrich": 0.1, "vulture": 0.1}
    labels = [
        unsure(lion=0.4, **three),
        unsure(BLANK, **three),
        unsure(crow=0.3, ostrich=0.3),
        unsure(**three | {"crow": 0.09}),
        unsure(MAMMAL, **three),
    ]
    assert paper.bird_overrides(labels) == dict.fromkeys([0, 1], (BIRD, "bird", pytest.approx(0.3)))


def test_stage_3_needs_five_anchors():
    anchors = dict(enumerate([LION.lineage] * 5 + [IMPALA.lineage] * 4))
    assert paper.classes_with_enough(anchors) == {LION.lineage: [0, 1, 2, 3, 4]}


def test_stage_3_accepts_within_the_95th_percentile_of_the_guessed_class():
    # The lions' centroid is at 0 degrees, and the 95th percentile of their distances is 1 - cos 20.
    vectors = at(-20, -10, 0, 10, 20, 80, 85, 90, 95, 100, 19, 21, 5)
    labels = [sure("lion")] * 5 + [sure("impala")] * 5 + [unsure(lion=0.5), unsure(lion=0.5), unsure(impala=0.5)]
    members = {LION.lineage: [0, 1, 2, 3, 4], IMPALA.lineage: [5, 6, 7, 8, 9]}
    assert paper.near_own_centroid(vectors, labels, members) == {10: (0, pytest.approx(0.05448, abs=1e-4))}


def test_equation_1_and_its_training_match_pytorch():
    random = np.random.default_rng(0)
    network, batches = triplets.Network.random(12, random), random.standard_normal((10, 3, 16, 12), np.float32)
    first, bias, second = weights = [torch.tensor(each, requires_grad=True) for each in network]
    optimiser = torch.optim.Adam(weights, triplets.LEARNING_RATE)
    loss_of = torch.nn.TripletMarginWithDistanceLoss(
        distance_function=lambda a, b: (a - b).square().sum(dim=1), margin=1.0, reduction="sum"
    )
    losses = []
    for batch in torch.tensor(batches):
        optimiser.zero_grad()
        losses.append(loss_of(*((batch @ first + bias).relu() @ second)))
        losses[-1].backward()
        optimiser.step()
    assert triplets.loss_and_gradients(network, batches[0])[0] == pytest.approx(losses[0].item(), rel=1e-4)
    fitted, inputs = triplets.fit(network, batches), torch.tensor(batches[0, 0])
    # A shift of all outputs changes no distance, so only differences are pinned down.
    theirs = np.diff(((inputs @ first + bias).relu() @ second).detach().numpy(), axis=0)
    assert np.diff(fitted.hidden(batches[0, 0]) @ fitted.second, axis=0) == pytest.approx(theirs, abs=5e-3)


def test_stage_4_draws_true_triplets_and_gives_256_unit_dimensions():
    members, classes = [[0, 2, 4, 6, 8], [1, 3, 5, 7, 9]], np.arange(10) % 2
    anchor, positive, negative = next(triplets.draw_triplets(members, np.random.default_rng(0)))
    assert (
        (anchor != positive) & (classes[anchor] == classes[positive]) & (classes[anchor] != classes[negative])
    ).all()
    space = triplets.learn_space(at(*(40 * classes + np.arange(10))), members)
    assert (space.shape, np.linalg.norm(space, axis=1)) == ((10, 256), pytest.approx(np.ones(10), abs=1e-5))


def test_equation_2():
    # Mean distances of 0.1 and 0.4 give weights of 1.75 and 1. At 60 degrees, the distances are 0.5 and 0.134.
    clusters = paper.Clusters(at(0, 90), [np.array([0.05, 0.15]), np.array([0.4])])
    assert paper.adaptive_scores(at(60), clusters)[0] == pytest.approx([0.5 / 0.175, 0.13397 / 0.4], abs=1e-3)


def test_stage_5_takes_scores_under_0_85_with_a_matching_lineage():
    # One class, so the space stays as it is. The mean distance is 0.0302; 12 degrees scores 0.72 and 14 scores 0.98.
    labels = [sure("lion")] * 5 + [unsure(), unsure(), Labelled(BIRD, 0.7, [Guess(BIRD, 0.7)])]
    result = paper.reclassify_as_paper(paper.Detections(labels, at(-20, -10, 0, 10, 20, 12, 14, 0)), {})
    assert result.refinements == {5: (LION, "metric", pytest.approx(0.7236, abs=1e-3)), 7: (ANIMAL, "rollup", 0.7)}


def test_an_unsure_label_stays_if_a_stage_accepts_it_and_otherwise_becomes_animal():
    labels = [sure("lion")] * 5 + [Labelled(LION, 0.7)] * 2 + [Labelled(BLANK, 0.7), Labelled(HUMAN, 0.7)]
    result = paper.reclassify_as_paper(paper.Detections(labels, at(-20, -10, 0, 10, 20, 5, 90, 90, 90)), {})
    assert result.refinements == {6: (ANIMAL, "rollup", 0.7)}
