"""Which species a visit's sightings show, and how many animals of each."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import accumulate
from typing import Any

from panthoot_core.species.taxonomy import BLANK, VEHICLE, Taxon, holds

LIKELY = 0.7
"""A label that scores less in every frame yields to the visit's leading species. A judgement, not a measurement."""

SURE = 0.9
"""One that scores less yields if it is only seen within a burst of that species."""

BURST = timedelta(seconds=10)

LARGEST_COUNT = 100_000

MIXED = "mixed"
"""The sex or age class of animals that differ in it."""


@dataclass(frozen=True, slots=True)
class Vote:
    """A sighting."""

    id: int
    file: str
    at: datetime
    """When its file starts."""
    span: tuple[float, float]
    """The seconds of its file in which it is seen."""
    taxon: Taxon
    score: float
    decided_by: str | None = None
    stands_alone: bool = False
    """Its time is a guess, or a person has named the animal, so no other sighting changes its label."""
    individuals: frozenset[int] = frozenset()
    details: Mapping[str, Any] | None = None

    @property
    def is_firm(self) -> bool:
        return bool(self.decided_by or self.stands_alone)


@dataclass(frozen=True)
class Observation:
    taxon: Taxon
    votes: list[Vote]
    """The clearest first."""

    @property
    def individuals(self) -> set[int]:
        return {who for vote in self.votes for who in vote.individuals}

    @property
    def proposed_count(self) -> int:
        return max(len(self.individuals), *map(_most_at_once, _by_file(self.votes).values()))

    @property
    def details(self) -> dict[str, Any]:
        """What people entered. Visits that have since become one keep the larger count, and every word."""
        entered = defaultdict(list)
        for vote in sorted(self.votes, key=lambda vote: (vote.at, vote.id)):
            for name, value in (vote.details or {}).items():
                entered[name].append(value)
        return {name: merged(name, values) for name, values in entered.items()}

    @property
    def count(self) -> int:
        return int(self.details.get("count") or self.proposed_count)

    @property
    def decided_by(self) -> str | None:
        return next((vote.decided_by for vote in self.votes if vote.decided_by), None)


def observations(votes: Iterable[Vote]) -> list[Observation]:
    """One for each species, the best supported first."""
    camps: dict[Taxon, list[Vote]] = defaultdict(list)
    for vote in votes:
        if vote.taxon != BLANK:
            camps[vote.taxon].append(vote)

    def standing(taxon: Taxon) -> tuple[bool, bool, float, str]:
        is_vague = any(other != taxon and _holds(taxon, other) for other in camps)
        is_decided = any(vote.decided_by for vote in camps[taxon])
        return not is_decided, is_vague, -sum(vote.score for vote in camps[taxon]), taxon.name

    kept: dict[Taxon, list[Vote]] = {}
    for taxon in sorted(camps, key=standing):
        own = camps[taxon]
        if loose := [vote for vote in own if not vote.is_firm]:
            winner = next((each for each in kept if _holds(taxon, each)), None)
            if winner is None and len(loose) == len(own):
                winner = next((each for each in kept if _outvotes(each, camps[each], taxon, own)), None)
            if winner:
                kept[winner] += loose
                own = [vote for vote in own if vote.is_firm]
        if own:
            kept[taxon] = list(own)
    return [
        Observation(taxon, sorted(own, key=lambda vote: (vote.taxon != taxon, -vote.score, vote.id)))
        for taxon, own in kept.items()
    ]


def merged(detail: str, values: Sequence[Any]) -> object:
    if detail == "count":
        return max(values)
    words = list(dict.fromkeys(values))
    return MIXED if detail in ("sex", "age_class") and words[1:] else "; ".join(words)


def _is_wild(taxon: Taxon) -> bool:
    """People and vehicles neither win nor lose a vote."""
    return not taxon.is_human and taxon != VEHICLE


def _holds(group: Taxon, member: Taxon) -> bool:
    return group.is_animal and _is_wild(group) and _is_wild(member) and holds(group.lineage, member.lineage)


def _outvotes(leader: Taxon, leading: Sequence[Vote], rival: Taxon, doubtful: Sequence[Vote]) -> bool:
    if not (_is_wild(leader) and _is_wild(rival)) or _holds(leader, rival) or _share_a_frame(leading, doubtful):
        return False
    best = max(vote.score for vote in doubtful)
    if best < LIKELY:
        return True
    times = {vote.at for vote in leading}
    in_bursts = all(any(abs(vote.at - at) <= BURST for at in times) for vote in doubtful)
    return in_bursts and (best < SURE or any(vote.decided_by for vote in leading))


def _share_a_frame(some: Sequence[Vote], others: Sequence[Vote]) -> bool:
    files = _by_file(some)
    return any(
        one.span[0] <= other.span[1] and other.span[0] <= one.span[1] for other in others for one in files[other.file]
    )


def _by_file(votes: Iterable[Vote]) -> dict[str, list[Vote]]:
    files = defaultdict(list)
    for vote in votes:
        files[vote.file].append(vote)
    return files


def _most_at_once(votes: Sequence[Vote]) -> int:
    events = sorted((t, leaves) for vote in votes for leaves, t in enumerate(vote.span))
    return max(accumulate(-1 if leaves else 1 for _, leaves in events))
