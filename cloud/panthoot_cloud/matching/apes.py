"""Matching across the galleries of several apes. A machine's species label is a guess, so it rules out none of them."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from panthoot_cloud.matching.gallery import CANDIDATES, Candidate, Gallery, Outcome, Query, without_candidates
from panthoot_core.species.taxonomy import GREAT_APE

OTHER_APE_DOUBT = 0.15
"""A match that contradicts the station's label must pass the threshold by this much: it is then a close one."""


class ApeFace(NamedTuple):
    query: Query
    species: str
    """That of its label, or `great ape` where the label leaves it open."""
    by_person: bool

    def may_be(self, species: str) -> bool:
        return not self.by_person or self.species in (species, GREAT_APE.name)

    def asking(self, species: str) -> Query:
        return self.query._replace(doubt=0 if self.species in (species, GREAT_APE.name) else OTHER_APE_DOUBT)


def match_apes(galleries: Mapping[str, Gallery], scenes: Sequence[Sequence[ApeFace]]) -> list[Outcome]:
    """Each scene holds the faces of one clip or photo. The outcomes are in the order of all of them."""
    faces = [face for scene in scenes for face in scene]
    answers: list[list[Outcome]] = [[] for _ in faces]
    for species, gallery in galleries.items():
        asked = [[face.asking(species) for face in scene if face.may_be(species)] for scene in scenes]
        rows = [row for row, face in enumerate(faces) if face.may_be(species)]
        for row, outcome in zip(rows, gallery.match_scenes([scene for scene in asked if scene]), strict=True):
            answers[row].append(outcome)
    return [_joined(own) if own else without_candidates(face.query) for face, own in zip(faces, answers, strict=True)]


def _joined(outcomes: Sequence[Outcome]) -> Outcome:
    """Each gallery's best is a candidate. A face that two galleries claim gets no name."""
    known = [outcome for outcome in outcomes if outcome.decision == "known"]
    bests = _by_score([best for outcome in outcomes for best in outcome.candidates[:1]])
    others = _by_score([other for outcome in outcomes for other in outcome.candidates[1:]])
    candidates = _by_score([*bests, *others][:CANDIDATES])
    if len(known) == 1:
        return known[0]._replace(candidates=list(dict.fromkeys([known[0].candidates[0], *candidates])))
    return Outcome("new" if all(outcome.decision == "new" for outcome in outcomes) else "unsure", candidates)


def _by_score(candidates: list[Candidate]) -> list[Candidate]:
    return sorted(candidates, key=lambda candidate: -candidate.score)
