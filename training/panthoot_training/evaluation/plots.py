"""The evaluations as pictures. The file's suffix picks the format."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from panthoot_core.vision.boxes import Floats
from panthoot_training.evaluation.reid import OpenSet
from panthoot_training.evaluation.species import Row
from panthoot_training.evaluation.verification import Pairs

_CURVES = {
    "right_species": "right species",
    "unasked_right": "the same, in bursts not asked about",
    "mean_of_species": "the same, mean over species",
    "wrong_species": "wrong species",
}


def plot_open_set(trials: Mapping[str, OpenSet], path: Path) -> None:
    axes = (figure := Figure((6, 4.5), layout="constrained")).subplots()
    for matcher, trial in trials.items():
        right = trial.right[np.argsort(-trial.confidences)].cumsum()
        (line,) = axes.plot(right / (~trial.stranger).sum(), right / np.arange(1, len(right) + 1), label=matcher)
        figures = trial.figures()
        axes.plot(figures["known_coverage"] or 0, figures["known_precision"] or np.nan, "o", color=line.get_color())
    axes.set(xlabel="enrolled individuals' queries named rightly", ylabel="names that are right", xlim=(0, 1))
    axes.set_title("Naming at every threshold; dots are the calibrated ones", fontsize="medium")
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(path, dpi=130)


def plot_pairs(pairs: Pairs, path: Path) -> None:
    spread, roc = (figure := Figure((10, 4), layout="constrained")).subplots(1, 2)
    same, different = np.sort(pairs.same), np.concatenate(pairs.different)
    for cosines, label in ((same, "one individual"), (different, "two individuals")):
        spread.hist(cosines, 60, density=True, alpha=0.6, label=label)
    spread.set(xlabel="cosine", ylabel="density of pairs")
    spread.legend()
    roc.plot(1 - np.sort(different).searchsorted(same) / len(different), np.linspace(1, 0, len(same)))
    roc.set(xlabel="pairs of two individuals accepted", ylabel="pairs of one individual accepted")
    roc.grid(alpha=0.3)
    figure.savefig(path, dpi=130)


def plot_learning(rows: Sequence[Row], path: Path) -> None:
    axes = (figure := Figure((6, 4.5), layout="constrained")).subplots()

    def points(method: str, column: str) -> Floats:
        return np.array([(row.answers, getattr(row, column)) for row in rows if row.method == method], float).T

    for name, label in _CURVES.items():
        axes.plot(*points("neighbours", name), label=label)
    axes.plot(*points("paper", "right_species"), "ko", label="right species, paper")
    axes.set(xlabel="answers", ylabel="share of the animals", ylim=(0, 1.02))
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(path, dpi=130)
