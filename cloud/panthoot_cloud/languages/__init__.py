"""The languages of the pages and the report. The code is in English, and each other language is a gettext catalogue."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from io import BytesIO
from pathlib import Path
from typing import Literal

from babel.messages import Catalog
from babel.messages.mofile import write_mo
from babel.messages.pofile import read_po
from babel.support import NullTranslations, Translations

Language = Literal["en", "fr"]

LANGUAGES: dict[Language, str] = {"en": "English", "fr": "Français"}
"""As each calls itself."""

_language: ContextVar[Language] = ContextVar("language", default="en")


@contextmanager
def speaking(language: Language) -> Iterator[None]:
    token = _language.set(language)
    try:
        yield
    finally:
        _language.reset(token)


def present_language() -> Language:
    return _language.get()


def catalogue_file(language: Language) -> Path:
    return Path(__file__).with_name(f"{language}.po")


@cache
def catalogue(language: Language) -> Catalog:
    if language == "en":
        return Catalog()
    with catalogue_file(language).open("rb") as file:
        return read_po(file, abort_invalid=True)


def texts_of(context: str, language: Language) -> dict[str, str]:
    """From English, for those that have no plural."""
    entries = (each for each in catalogue(language) if each.context == context and each.string)
    return {str(each.id): str(each.string) for each in entries if not each.pluralizable}


@cache
def _compiled(language: Language) -> NullTranslations:
    if language == "en":
        return NullTranslations()
    write_mo(compiled := BytesIO(), catalogue(language))
    return Translations(BytesIO(compiled.getvalue()))


def gettext(text: str) -> str:
    return _compiled(present_language()).gettext(text)


def ngettext(one: str, several: str, count: int) -> str:
    return _compiled(present_language()).ngettext(one, several, count)


def pgettext(context: str, text: str) -> str:
    return str(_compiled(present_language()).pgettext(context, text))


def npgettext(context: str, one: str, several: str, count: int) -> str:
    return _compiled(present_language()).npgettext(context, one, several, count)
