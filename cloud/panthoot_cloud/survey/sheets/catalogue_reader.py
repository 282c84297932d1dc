"""A team's sheet of its individuals. An empty cell says nothing."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from panthoot_cloud.errors import RefusedError
from panthoot_cloud.names import clean, plain
from panthoot_cloud.survey.sheets.columns import Columns, Sheet, read_sheet
from panthoot_cloud.survey.sheets.dates import DateOrder, Dates, order_in
from panthoot_cloud.survey.sheets.periods import is_unknown, read_period
from panthoot_core.species.taxonomy import APE_TAXA
from panthoot_core.tables import Cells

MAX_INDIVIDUALS = 5000
MAX_NOTES = 10_000

COLUMNS: Columns = {
    "name": ("individual", "individual name", "full name", "animal name", "chimp name", "nom", "nombre"),
    "id": ("individual id", "animal id", "chimp id", "code"),
    "species": ("scientific name", "espèce", "especie"),
    "sex": ("gender", "sexe", "sexo"),
    "age_class": ("age", "age category", "age group", "life stage", "classe d'âge"),
    "born": (
        *("birth", "birth date", "date of birth", "dob", "birth year", "year of birth", "yob", "year born"),
        *("naissance", "date de naissance", "nacimiento", "fecha de nacimiento"),
    ),
    "birth_is_estimate": ("estimate", "estimated", "birth estimated", "dob estimated", "birth date estimated"),
    "died": ("death", "death date", "date of death", "dod", "death year", "year of death", "décès", "date de décès"),
    "mother": ("mother name", "mother's name", "mother id", "dam", "mère", "madre"),
    "community": ("group", "social group", "communauté", "groupe", "comunidad", "grupo"),
    "notes": ("note", "comment", "comments", "remarks", "description", "remarques"),
}

SEXES = {"female": "f, femelle, hembra, ♀", "male": "m, macho, ♂"}
AGE_CLASSES = {
    "infant": "inf, baby",
    "juvenile": "juv, juvenil",
    "subadult": "sub adult, adolescent, subadulte",
    "adult": "ad, adulte, adulto",
    "elderly": "old, elder, old adult",
}
SPECIES = {name: " ".join(ape.lineage[4:]) for name, ape in APE_TAXA.items()} | {
    "chimpanzee": "pan troglodytes, chimp, chimpanze",
    "gorilla": "gorilla gorilla, gorilla beringei, gorille",
}
ANSWERS = {True: "yes, y, 1, x, oui, si, vrai", False: "no, n, 0, non, faux"}


class Entry(NamedTuple):
    name: str
    code: str | None
    """By which other rows may name it as a mother."""
    species: str | None
    mother: str | None
    profile: dict[str, Any]
    """The columns of the individual that the row fills."""


def catalogue_rows(name: str, content: bytes) -> Sheet:
    sheet = read_sheet(name, content, COLUMNS)
    if not sheet.headings.keys() & {"name", "id"}:
        raise RefusedError(f"{name} needs a column `name`, for each individual's name.")
    if len(sheet.rows) > MAX_INDIVIDUALS:
        raise RefusedError(f"{name} may list {MAX_INDIVIDUALS:,} individuals at most.")
    return sheet


class CatalogueReader:
    def __init__(self, sheet: Sheet, order: DateOrder | None) -> None:
        self._dates = Dates(sheet.cells("born", "died"), order or order_in(sheet.headings.values()))

    def read(self, cells: Cells) -> Entry:
        said = Cells({column: cell for column, cell in cells.items() if cell and not is_unknown(cell)})
        birth, death = read_period(said["born"], self._dates), read_period(said["died"], self._dates)
        if len(said["notes"]) > MAX_NOTES or "\0" in said["notes"]:
            raise RefusedError(f"Notes may have {MAX_NOTES:,} printable characters at most.")
        profile = {
            "sex": _meaning(said["sex"], SEXES, "a sex"),
            "age_class": _meaning(said["age_class"], AGE_CLASSES, "an age class"),
            "born": birth and birth.period,
            "birth_is_estimate": birth
            and bool(_meaning(said["birth_is_estimate"], ANSWERS, "an answer") or birth.is_estimate),
            "died": death and death.period,
            "community": clean(said["community"]) if said["community"] else None,
            "notes": said["notes"] or None,
        }
        return Entry(
            clean(cells["name"] or cells["id"]),  # an ape may well be called Nan
            said["id"] or None,
            _meaning(said["species"], SPECIES, "a species of the catalogue"),
            cells["mother"] or None,
            {column: value for column, value in profile.items() if value is not None},
        )


def spelled[Meaning](cell: str, spellings: Mapping[Meaning, str]) -> Meaning | None:
    word = as_word(cell)
    return next((each for each, others in spellings.items() if word in (str(each).lower(), *others.split(", "))), None)


def as_word(cell: str) -> str:
    return re.sub(r"[-_. ]+", " ", plain(cell)).strip()


def _meaning[Meaning](cell: str, spellings: Mapping[Meaning, str], what: str) -> Meaning | None:
    if not cell:
        return None
    if (meaning := spelled(cell, spellings)) is not None:
        return meaning
    raise RefusedError(f"{cell!r} is not {what}. Write {' or '.join(str(each).lower() for each in spellings)}.")
