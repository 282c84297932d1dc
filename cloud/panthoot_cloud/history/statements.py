"""What a row of another tool's table says, whichever tool that is."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import islice
from typing import Any

from pydantic import BaseModel

from panthoot_cloud.errors import RefusedError
from panthoot_cloud.names import clean, scientific_name
from panthoot_cloud.sightings.relabelling import species_of
from panthoot_cloud.survey.sheets.catalogue_reader import AGE_CLASSES, SEXES, SPECIES, as_word, spelled
from panthoot_cloud.survey.sheets.cells import is_empty
from panthoot_cloud.survey.sheets.columns import Sheet
from panthoot_cloud.survey.sheets.periods import is_unknown
from panthoot_cloud.visits.voting import LARGEST_COUNT, MIXED, merged
from panthoot_core.species.taxonomy import APE_TAXA, BLANK, PERSON, VEHICLE, Taxon, as_label, group
from panthoot_core.tables import Row, Table
from panthoot_core.vision.boxes import Box

MAX_ROWS = 500_000
MAX_WORDS = 2000
"""Characters of a behaviour or a note."""

_SYNONYMS = {
    BLANK: "empty, nothing, no animal, false trigger, misfire, ghost, vide, vacio",
    PERSON: "human, humans, people, homo sapiens, humain, humano",
    VEHICLE: "car, truck, motorbike, motorcycle, vehicule, vehiculo",
}
_UNDECIDED = "unidentified", "unidentifiable", "unid", "unclassified"


class Statement(BaseModel):
    """So many animals of one species, or that there were none."""

    taxon: Taxon
    details: dict[str, Any] = {}
    individuals: list[str | int] = []
    """By name when read, and by id once imported."""
    box: Box | None = None


@dataclass
class Entry:
    """The columns of a `HistoryEntry`."""

    source: str
    path: str
    at: datetime | None
    place: str = ""
    camera: str = ""
    statements: list[Statement] = field(default_factory=list)
    event: str | None = None
    event_statements: list[Statement] = field(default_factory=list)
    ends_event: bool = False
    original: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Reading:
    entries: list[Entry]
    notes: list[str]
    deployments: Sheet | None = None


class Vocabulary:
    """Turns a table's words into HQ's. A species that HQ does not know keeps the name that the table gives it."""

    def __init__(self, taxa: Sequence[Taxon]) -> None:
        """Of two taxa with one name, the later counts."""
        groups = [group(taxon.lineage[:depth]) for taxon in taxa for depth in range(1, len(taxon.lineage))]
        self.taxa = {_word(scientific_name(each)): each for each in (*groups, *taxa)}
        self.taxa |= {word: APE_TAXA[name] for name, words in SPECIES.items() for word in words.split(", ")}
        self.taxa |= {_word(each.name): each for each in taxa}
        self.taxa |= {word: each for each, words in _SYNONYMS.items() for word in (each.name, *words.split(", "))}
        self.strangers: Counter[str] = Counter()

    def statement(self, species: str, individual: str = "", box: Box | None = None, **cells: str) -> Statement | None:
        """`cells` are named like an observation's details. None if nobody could tell the species."""
        if not _says_something(species) or _word(species) in _UNDECIDED:
            return None
        if (taxon := self.taxa.get(_word(species))) is None:
            taxon = Taxon(as_label(clean(species.replace("_", " "))))
            self.strangers[taxon.name] += 1
        if taxon == BLANK:
            return Statement(taxon=BLANK)
        said = {name: cell for name, cell in cells.items() if _says_something(cell)}
        details: dict[str, Any] = said | {"count": count_in(said.get("count", ""))}
        notes = [said.get("note")]
        for name, spellings in (("sex", SEXES), ("age_class", AGE_CLASSES)):
            details[name] = spelled(said.get(name, ""), spellings | {MIXED: "both, mix"})
            notes += [f"{name.replace('_', ' ')} {said[name]}"] if name in said and not details[name] else []
        names: list[str | int] = [clean(individual)] if _says_something(individual) else []
        if names and species_of(taxon) not in APE_TAXA:  # the catalogue holds only apes
            notes.append(f"individual {names.pop()}")
        details["note"] = "; ".join(filter(None, notes))
        if any(len(cell) > MAX_WORDS or "\0" in cell for cell in said.values()):
            raise RefusedError(f"A cell may have {MAX_WORDS:,} printable characters at most.")
        details = {name: value for name, value in details.items() if value}
        return Statement(taxon=taxon, details=details, individuals=names, box=box)


def by_species(statements: Iterable[Statement]) -> list[Statement]:
    """One for each. Groups that differ in sex or age are added up, and its note tells them apart."""
    groups = defaultdict(list)
    for each in statements:
        groups[each.taxon].append(each)
    if len(groups) > 1:
        groups.pop(BLANK, None)
    return [_added_up(own) if own[1:] else own[0] for own in groups.values()]


def count_in(cell: str) -> int | None:
    if is_empty(cell):
        return None
    if not (found := re.fullmatch(r"(\d{1,6})([.,]0+)?", cell)) or int(found[1]) > LARGEST_COUNT:
        raise RefusedError(f"{cell!r} is not a count. Write a whole number up to {LARGEST_COUNT:,}.")
    return int(found[1])


def rows_of(name: str, table: Table) -> Iterator[Row]:
    yield from islice(table.rows, MAX_ROWS)
    if next(table.rows, None):
        raise RefusedError(f"{name} has more than {MAX_ROWS:,} rows. Import it in parts.")


def _added_up(groups: Sequence[Statement]) -> Statement:
    given = [each.details for each in groups]
    details = {name: merged(name, [each[name] for each in given if name in each]) for name in set().union(*given)}
    details["count"] = min(sum(each.get("count", 1) for each in given), LARGEST_COUNT)
    kinds: Counter[str] = Counter()
    for each in given:
        kinds[" ".join(each[name] for name in ("age_class", "sex") if name in each)] += each.get("count", 1)
    if len(kinds) > 1:
        for name in ("age_class", "sex"):
            if not all(name in each for each in given):
                details.pop(name, None)
        told = ", ".join(f"{count} {kind or 'not told apart'}" for kind, count in kinds.items())
        details["note"] = "; ".join(map(str, filter(None, [told, details.get("note")])))
    individuals = list(dict.fromkeys(who for each in groups for who in each.individuals))
    return Statement(taxon=groups[0].taxon, details=details, individuals=individuals, box=groups[0].box)


def _says_something(cell: str) -> bool:
    return not (is_empty(cell) or is_unknown(cell))


def _word(name: str) -> str:
    return as_word(name).removesuffix(" spp").removesuffix(" sp")
