"""Surveys whose true density is known, to measure bias and how often intervals hold the truth."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from panthoot_cloud.population.captures import SEXES, Capture, Survey

MARGIN_SIGMAS = 6
"""How far beyond the cameras animals live."""


@dataclass(frozen=True)
class Forest:
    """A grid of cameras among parties that are scattered at random. A party shares one centre and walks as one."""

    density: float = 2.0
    g0: float = 0.02
    sigma: float = 700.0
    party: float = 1.0
    """The mean size: one animal and a Poisson number of others."""
    named: float = 1.0
    """The chance that a member is there and is named, when its party passes a camera."""
    male_range: float = 1.0
    """Times sigma. A party is of one sex."""
    columns: int = 8
    rows: int = 8
    spacing: float = 1000.0
    occasions: int = 60
    downtime: float = 0.1
    """The share of occasions on which a camera does not work."""

    def survey(self, seed: int) -> Survey:
        random = np.random.default_rng(seed)
        positions = self.spacing * np.argwhere(np.ones((self.columns, self.rows))).astype(np.float64)
        places = [f"P{number + 1}" for number in range(len(positions))]
        working = random.random((len(places), self.occasions)) >= self.downtime
        margin = MARGIN_SIGMAS * self.sigma * max(self.male_range, 1)
        extent = positions.max(axis=0) + 2 * margin
        centres = random.random((random.poisson(self.density / self.party * extent.prod() / 1e6), 2)) * extent - margin

        captures, sexes = set(), {}
        for party, squares in enumerate(cdist(centres, positions, "sqeuclidean")):
            sex = SEXES[random.integers(2)]
            sigma = self.sigma * (self.male_range if sex == "male" else 1)
            chances = self.g0 * np.exp(-squares / (2 * sigma**2))
            passes = np.argwhere(random.random(working.shape) < chances[:, None] * working)
            for member in range(1 + random.poisson(self.party - 1)):
                sexes[name := f"{party + 1}.{member + 1}"] = sex
                seen = passes[random.random(len(passes)) < self.named].tolist()
                captures |= {Capture(name, places[place], occasion) for place, occasion in seen}
        return Survey(places, positions, working.astype(np.float64), captures, sexes)
