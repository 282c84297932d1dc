"""HQ's refusals and the lines of its log, in the present language.

They are made and stored in English, long before anyone knows who will read them. So each is recognised by its wording
in the catalogue, such as `merged {name} into {name2}`, and its parts are put into the translation. A part stays as it
is unless the translation says what it is, as in `{label:species}`. A message that is not recognised stays English.
"""

import re
from collections.abc import Callable
from functools import cache, lru_cache
from itertools import islice
from string import Formatter

from panthoot_cloud.languages import Language, catalogue, gettext, npgettext, pgettext, present_language, values

LONGEST = 1000
MOST_SENTENCES = 12
"""These two bound the search. No message that HQ makes of ordinary names comes near them."""


def told(english: object) -> str:
    return _recognised(str(english), present_language()) or str(english)


def _deeds(english: str) -> str:
    """Such as `ana merged A into B; bo renamed C to D`, in which a user's name may have spaces."""
    return "\u00a0; ".join(map(_deed, english.split("; ")))


def _deed(english: str) -> str:
    for space in re.finditer(" ", english):
        if deed := _recognised(english[space.end() :], present_language()):
            return f"{deed} ({english[: space.start()]})"
    return told(english)


def _contents(english: str) -> str:
    """Of a visit, such as `2 chimpanzee, 1 blue duiker`."""
    seen = re.findall(r"(?:^|, )(\d+) (.+?)(?=, \d+ |$)", english)
    each = (
        gettext("%(count)s %(species)s") % {"count": count, "species": values.species(label)} for count, label in seen
    )
    return ", ".join(each) or gettext("empty")


KINDS: dict[str, Callable[[str], str]] = {
    "": str,
    "contents": _contents,
    "day": values.day,
    "deeds": _deeds,
    "digits": values.digits,
    "species": values.species,
    "told": told,
    "word": values.word,
}


class _Filler(Formatter):
    def format_field(self, value: str, format_spec: str) -> str:
        return KINDS[format_spec](value)


@lru_cache(1000)
def _recognised(english: str, language: Language) -> str | None:
    """Messages that follow one another are tried first, or the last part of the first would take in the rest."""
    if len(english) > LONGEST:
        return None
    for stop in islice(re.finditer(r"\. ", english), MOST_SENTENCES):
        first = english[: stop.start()]
        head = _one(f"{first}.", language) or _one(first, language)
        if head and (rest := _recognised(english[stop.end() :], language)):
            return f"{head.removesuffix('.')}. {rest}"
    return _one(english, language)


def _one(english: str, language: Language) -> str | None:
    fits = [
        (found.groupdict(), forms) for pattern, forms in _wordings(language) if (found := pattern.fullmatch(english))
    ]
    if not fits:
        return None
    # A part that runs over a full stop is a sign of the wrong wording, unless it is a message itself.
    parts, forms = min(
        fits, key=lambda fit: any(". " in part and not _recognised(part, language) for part in fit[0].values())
    )
    if len(forms) == 1:
        return _Filler().format(pgettext("message", forms[0]), **parts)
    wording = npgettext("message", forms[0], forms[1], int(parts["count"].replace(",", "")))
    return _Filler().format(wording, **parts | {"count": values.digits(parts["count"])})


@cache
def _wordings(language: Language) -> list[tuple[re.Pattern[str], tuple[str, ...]]]:
    """Those with the most fixed text come first, and a plural comes before its singular."""
    entries = [each.id for each in catalogue(language) if each.context == "message"]
    wordings = [(entry,) if isinstance(entry, str) else tuple(entry) for entry in entries]
    wordings.sort(key=lambda forms: -len(re.sub(r"\{\w+\}", "", forms[0])))
    return [(_pattern(form, has_count=len(forms) > 1), forms) for forms in wordings for form in reversed(forms)]


def _pattern(wording: str, *, has_count: bool) -> re.Pattern[str]:
    pattern = ""
    for text, name, _, _ in Formatter().parse(wording):
        pattern += re.escape(text)
        if f"(?P<{name}>" in pattern:
            pattern += f"(?P={name})"
        elif name:
            pattern += f"(?P<{name}>{'[0-9][0-9,]*' if has_count and name == 'count' else '.*?'})"
    return re.compile(pattern, re.DOTALL)
