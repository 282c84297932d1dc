"""How well faces are grouped when their names are hidden."""

from collections import Counter
from typing import NamedTuple

from panthoot_cloud.matching.discovery import discover
from panthoot_cloud.matching.enrolled import Enrolled


class DiscoveryFigures(NamedTuple):
    faces: int
    grouped_faces: int
    groups: int
    purity: float | None
    """Of the grouped faces, the share that show their group's commonest individual."""
    groups_per_individual: float
    decisions_saved: int
    """Against naming each face. A reviewer names each group once, and each lone or misplaced face."""


def evaluate_discovery(faces: Enrolled, threshold: float) -> DiscoveryFigures:
    groups = discover(faces.vectors(), [frozenset()] * len(faces), threshold)
    grouped = sum(map(len, groups))
    right = sum(max(Counter(faces.individuals[group].tolist()).values()) for group in groups)
    purity = right / grouped if grouped else None
    return DiscoveryFigures(len(faces), grouped, len(groups), purity, len(groups) / len(faces.ids), right - len(groups))
