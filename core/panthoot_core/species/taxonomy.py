"""Labels, and how they lie under one another."""

import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from typing import Annotated, NamedTuple

from pydantic import Field

RANKS = ("class", "order", "family", "genus", "species")

_Word = Annotated[str, Field(min_length=1, max_length=255, pattern=r"^[^\x00]*$")]
Lineage = Annotated[tuple[_Word, ...], Field(max_length=len(RANKS))]
"""In lower case, from the class down as far as is known."""


class Taxon(NamedTuple):
    name: _Word
    lineage: Lineage = ()

    @property
    def is_animal(self) -> bool:
        """A human is one too, here."""
        return bool(self.lineage) or self == ANIMAL

    @property
    def is_human(self) -> bool:
        return self == PERSON or holds(HUMAN.lineage[:4], self.lineage)

    @property
    def is_ape(self) -> bool:
        return holds(GREAT_APE.lineage, self.lineage) and not self.is_human


class Guess(NamedTuple):
    taxon: Taxon
    score: Annotated[float, Field(ge=0, le=1)]


ANIMAL = Taxon("animal")
BLANK = Taxon("blank")
PERSON = Taxon("person")
"""The detector's word for a human."""
VEHICLE = Taxon("vehicle")
UNKNOWN = Taxon("no cv result")
MAMMAL = Taxon("mammal", ("mammalia",))
BIRD = Taxon("bird", ("aves",))
GREAT_APE = Taxon("great ape", ("mammalia", "primates", "hominidae"))
HUMAN = Taxon("human", (*GREAT_APE.lineage, "homo", "sapiens"))

HUMAN_SCORE = 0.3
"""An "animal" that is this likely to be human is hidden like a person."""

_GROUP_NAMES = {
    "mammalia": MAMMAL.name,
    "aves": BIRD.name,
    "reptilia": "reptile",
    "primates": "primate",
    "carnivora": "carnivore",
    "artiodactyla": "even-toed ungulate",
    "rodentia": "rodent",
    "hominidae": GREAT_APE.name,
    "homo": HUMAN.name,
    "cercopithecidae": "old world monkey",
    "cervidae": "deer family",
    "felidae": "cat family",
    "canidae": "dog family",
    "suidae": "pig family",
    "ursidae": "bear family",
}

APE_TAXA = {
    name: Taxon(name, (*GREAT_APE.lineage, *latin.split()))
    for name, latin in {
        "chimpanzee": "pan troglodytes",
        "bonobo": "pan paniscus",
        "gorilla": "gorilla",
        "orangutan": "pongo",
    }.items()
}
"""Each has a gallery of its own under this name, whatever a site's list calls it."""


def holds(group: Lineage, member: Lineage) -> bool:
    """A lineage holds itself."""
    return member[: len(group)] == group


def may_be_human(guesses: Iterable[Guess]) -> bool:
    return sum(score for taxon, score in guesses if taxon.is_human) >= HUMAN_SCORE


def as_label(typed: str) -> str:
    """One spelling, whatever its case, spacing or way of composing accents."""
    return " ".join(unicodedata.normalize("NFC", typed).lower().split())


def lineage_of(ranks: list[str]) -> Lineage:
    """From cells as people and SpeciesNet write them. Its releases differ on one order's name."""
    cells = [as_label(cell).replace("cetartiodactyla", "artiodactyla") for cell in ranks]
    return tuple(cells[: [*cells, ""].index("")])


@lru_cache(10_000)
def taxon_of(label: str) -> Taxon:
    """From one of SpeciesNet's labels."""
    cells = label.split(";")
    if len(cells) != len(RANKS) + 2:
        raise ValueError(f"{label[:100]!r} is not uuid;class;order;family;genus;species;common name")
    _, *ranks, name = cells
    if (name := name.strip().lower()) == UNKNOWN.name:  # that one fills every rank
        return UNKNOWN
    return Taxon(name, lineage_of(ranks)) if name else group(lineage_of(ranks))


def group(lineage: Lineage) -> Taxon:
    """The label of all that a lineage holds."""
    if not lineage:
        return ANIMAL
    word, rank = lineage[-1], RANKS[len(lineage) - 1]
    plain = {"genus": f"{word} species", "species": " ".join(lineage[-2:])}.get(rank, f"{word} {rank}")
    return Taxon(_GROUP_NAMES.get(word, plain)[:255], lineage)


def ape_species(taxon: Taxon) -> str:
    """The name of this ape's gallery. It is `great ape` if the label does not say which."""
    return next((name for name, ape in APE_TAXA.items() if holds(ape.lineage, taxon.lineage)), GREAT_APE.name)


def only_ape(taxa: Iterable[Taxon]) -> Taxon | None:
    """The great ape among these, if they have just one."""
    apes = {taxon for taxon in taxa if taxon.is_ape}
    species = {ape_species(ape) for ape in apes}
    if len(species) != 1 or GREAT_APE.name in species:
        return None
    return apes.pop() if len(apes) == 1 else APE_TAXA[species.pop()]


def is_likeliest_ape(ape: Taxon, guesses: Iterable[Guess]) -> bool:
    """Unless another ape comes before it: a site's first gorilla is in no list or catalogue yet."""
    return ape_species(next((taxon for taxon, _ in guesses if taxon.is_ape), ape)) == ape_species(ape)
