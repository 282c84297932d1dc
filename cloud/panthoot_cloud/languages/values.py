"""Numbers, dates and stored words, as the present language writes them. What is stored never changes with it."""

import re
from datetime import date, datetime
from functools import cache

from babel.numbers import get_decimal_symbol, get_group_symbol

from panthoot_cloud.languages import Language, gettext, ngettext, pgettext, present_language, texts_of
from panthoot_cloud.names import plain

_ISO_DAY = re.compile(r"\b(?P<year>\d{4})-(?P<month>\d\d)-(?P<day>\d\d)\b")


def number(value: float, spec: str = ",") -> str:
    return digits(format(value, spec))


def digits(english: str) -> str:
    """A number that is written already."""
    return english.translate(_separators(present_language()))


def percent(share: float, decimals: int = 0) -> str:
    return gettext("{number}%").format(number=number(100 * share, f".{decimals}f"))


def counted(count: int, thing: str) -> str:
    return ngettext(f"{{count}} {thing}", f"{{count}} {thing}s", count).format(count=number(count))


def day(at: date | str | None) -> str:
    """With its time, if it has one. A year or a month alone stays as it is."""
    return _ISO_DAY.sub(lambda found: gettext("{year}-{month}-{day}").format_map(found.groupdict()), str(at or ""))


def minute(at: datetime | None) -> str:
    return day(at and f"{at:%Y-%m-%d %H:%M}")


def word(stored: str | None) -> str:
    """One of a fixed set, such as a role or an age class."""
    return pgettext("word", stored) if stored else ""


def species(label: str) -> str:
    """A label that the catalogue lacks, such as a site's own, stays as it is."""
    latin, _, rank = label.partition(" ")
    names = _species_names(present_language())
    if label not in names and (of_group := names.get(f"{{latin}} {rank}")):
        return of_group.format(latin=latin.capitalize())
    return names.get(label, label)


def label_of(name: str) -> str:
    """The way back from `species`, whatever the case and the accents."""
    language, typed = present_language(), _as_typed(name)
    for each in typed.split():
        if of_group := _labels(language).get(typed.replace(each, "{latin}", 1)):
            return of_group.format(latin=each)
    return _labels(language).get(typed, name)


def _as_typed(name: str) -> str:
    return plain(name).replace("\u2019", "'")


@cache
def _species_names(language: Language) -> dict[str, str]:
    """A group without an everyday name, such as `bovidae family`, is under `{latin} family`."""
    return texts_of("species", language)


@cache
def _labels(language: Language) -> dict[str, str]:
    return {_as_typed(name): label for label, name in _species_names(language).items()}


@cache
def _separators(language: Language) -> dict[int, str]:
    return {ord(","): get_group_symbol(language), ord("."): get_decimal_symbol(language)}
