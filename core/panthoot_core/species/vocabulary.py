"""What people call animals: everyday, local and scientific names, each of which leads to one label."""

import difflib
import unicodedata
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from panthoot_core.species.site_list import EVERYWHERE, read_taxa, shipped_taxa
from panthoot_core.species.taxonomy import ANIMAL, BLANK, MAMMAL, PERSON, RANKS, VEHICLE, Lineage, Taxon, group, holds

OTHER_NAMES = Path(__file__).with_name("other_names.csv")
"""Names that no shipped list has. Where no list has the animal either, the first is its label."""


class Vocabulary:
    def __init__(self, taxa: Iterable[Taxon], as_they_are: Iterable[Taxon] = ()) -> None:
        """The first of the taxa with a lineage is its label, and the rest are other names for that.

        `as_they_are` are labels too, but only for their own names.
        """
        taxa, kept = list(taxa), [ANIMAL, BLANK, PERSON, VEHICLE, *as_they_are]
        labels = {taxon.lineage: taxon for taxon in reversed(taxa)}
        above = {each.lineage[:depth] for each in (*taxa, *kept) for depth in range(1, len(each.lineage) + 1)}
        groups = [
            labels.get(lineage) or group(lineage) for lineage in sorted(above, key=lambda each: (len(each), each))
        ]
        spellings = [
            *((taxon.name, taxon) for taxon in kept),
            *((taxon.name, labels[taxon.lineage]) for taxon in taxa),
            *((group(taxon.lineage).name, taxon) for taxon in groups),
            *((scientific_name(taxon.lineage), taxon) for taxon in groups),
        ]
        self._spellings: dict[str, tuple[str, Taxon]] = {}
        for name, taxon in spellings:
            self._spellings.setdefault(_plain(name), (name, taxon))

    def find(self, typed: str) -> Taxon | None:
        found = self._spellings.get(_plain(typed))
        return found[1] if found else None

    def knows(self, taxon: Taxon) -> bool:
        """Whether this is a name of that animal, or of one above or under it."""
        found = self.find(taxon.name)
        return found is not None and (holds(found.lineage, taxon.lineage) or holds(taxon.lineage, found.lineage))

    def offer(self, typed: str, limit: int) -> list[tuple[str, Taxon]]:
        """Names with their labels: those with a word that starts like this, or else those that it nearly spells."""
        wanted = _plain(typed)
        found = [key for key in self._spellings if f" {wanted}" in f" {key}"]
        found.sort(key=lambda key: (key != wanted, not key.startswith(wanted)))
        return [
            self._spellings[key]
            for key in found[:limit] or difflib.get_close_matches(wanted, self._spellings, limit, 0.75)
        ]


def scientific_name(lineage: Lineage) -> str:
    return " ".join(lineage[-2:] if len(lineage) == len(RANKS) else lineage[-1:])


@cache
def shipped_names() -> tuple[Taxon, ...]:
    return MAMMAL, *EVERYWHERE, *shipped_taxa(), *read_taxa(OTHER_NAMES)


@cache
def shipped_vocabulary() -> Vocabulary:
    return Vocabulary(shipped_names())


def _plain(name: str) -> str:
    """Whatever the case, accents, hyphens and apostrophes, and on either side of the Atlantic."""
    envelopes = unicodedata.normalize("NFKD", name.casefold().replace("-", " "))
    words = "".join(each for each in envelopes if not (unicodedata.combining(each) or each in "'\u2019")).split()
    return " ".join("grey" if word == "gray" else word for word in words)
