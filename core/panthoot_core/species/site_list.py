"""Which animals a site has."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Self

from panthoot_core.errors import PanthootError
from panthoot_core.species.taxonomy import (
    BIRD,
    HUMAN,
    MAMMAL,
    RANKS,
    Lineage,
    Taxon,
    as_label,
    group,
    holds,
    lineage_of,
)
from panthoot_core.tables import table_rows

SHIPPED = {path.stem: path for path in sorted(Path(__file__).with_name("lists").glob("*.csv"))}

EVERYWHERE = (
    HUMAN,
    BIRD,
    group(("reptilia",)),
    group((*MAMMAL.lineage, "rodentia")),
    Taxon("bat", (*MAMMAL.lineage, "chiroptera")),
)
"""Every site has these, though they do not admit the species under them."""

MAX_TAXA = 3000
MAX_NAME_LENGTH = 100


@dataclass(frozen=True)
class SiteList:
    taxa: tuple[Taxon, ...]
    is_open: bool = False
    """Nobody has named the site's animals, so a classifier may give any that it knows."""

    @classmethod
    def named(cls, choice: str | None) -> Self:
        """A shipped list, a CSV file, or all shipped lists together."""
        if choice is None:
            return cls(shipped_taxa(), is_open=True)
        if not (path := SHIPPED.get(choice.strip().lower().replace(" ", "-"), Path(choice).expanduser())).is_file():
            raise PanthootError(f"The species list {choice!r} is no file, nor one of {', '.join(SHIPPED)}.")
        return cls(read_taxa(path))

    @cached_property
    def names(self) -> dict[Lineage, Taxon]:
        """Every label that the site can have, with the groups above them."""
        listed = {taxon.lineage: taxon for taxon in (*EVERYWHERE, *self.taxa)}
        return {each[:depth]: group(each[:depth]) for each in listed for depth in range(len(each))} | listed

    def allows(self, lineage: Lineage) -> bool:
        """The geofence. A listed group admits all under it."""
        return self.is_open or lineage in self.names or any(holds(taxon.lineage, lineage) for taxon in self.taxa)

    def outsiders(self) -> list[Taxon]:
        """Animals of other places, which give an unlisted visitor something better to resemble."""
        return [taxon for taxon in shipped_taxa() if not self.allows(taxon.lineage)]


@cache
def shipped_taxa() -> tuple[Taxon, ...]:
    return tuple(dict.fromkeys(taxon for path in SHIPPED.values() for taxon in read_taxa(path)))


def read_taxa(table: Path) -> tuple[Taxon, ...]:
    taxa: dict[str, Taxon] = {}
    for where, taxon in _taxa_in(table):
        if taxa.setdefault(taxon.name, taxon) != taxon:
            raise PanthootError(f"{where}: {taxon.name!r} is listed twice, with different ranks.")
        if len(taxa) > MAX_TAXA:
            raise PanthootError(f"{table} lists more than {MAX_TAXA} animals. Keep those of your site.")
    if not taxa:
        raise PanthootError(f"{table} lists no animals.")
    return tuple(taxa.values())


def _taxa_in(table: Path) -> Iterator[tuple[str, Taxon]]:
    for where, (name, *ranks) in table_rows(table, ("name", *RANKS)):
        name, lineage = as_label(name), lineage_of(ranks)
        if not (0 < len(name) <= MAX_NAME_LENGTH and name.isprintable()):
            raise PanthootError(f"{where}: a name needs 1 to {MAX_NAME_LENGTH} printable characters.")
        if not lineage or any(ranks[len(lineage) :]):
            raise PanthootError(
                f"{where}: {name!r} has no {RANKS[len(lineage)]}. Fill in the ranks from the class down."
            )
        if len(lineage) == len(RANKS):  # "Pan troglodytes" for "troglodytes"
            lineage = (*lineage[:-1], lineage[-1].removeprefix(f"{lineage[-2]} "))
        if odd := [word for word in lineage if not re.fullmatch(r"[a-z][a-z -]{2,59}", word)]:
            raise PanthootError(f"{where}: {odd[0]!r} is not a Latin name. Leave a rank empty if it is unknown.")
        yield where, Taxon(name, lineage)
