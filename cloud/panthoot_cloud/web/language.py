"""Which language a request is answered in."""

from babel import negotiate_locale
from fastapi import Request

from panthoot_cloud.languages import LANGUAGES, Language

COOKIE = "panthoot_language"


def of_page(request: Request) -> Language:
    """The one that its user chose, or else the first of the browser's that HQ has. Browsers list the best first."""
    accepted = [each.partition(";")[0].strip() for each in request.headers.get("accept-language", "").split(",")]
    return _first([request.cookies.get(COOKIE, ""), *accepted])


def of_call(request: Request) -> Language:
    """Only a caller that asks, as the pages' script does, gets the API's summaries and refusals translated."""
    return _first([request.headers.get("panthoot-language", "")])


def _first(wanted: list[str]) -> Language:
    found = negotiate_locale([each.lower() for each in wanted], LANGUAGES, sep="-", aliases={})
    return next((language for language in LANGUAGES if language == found), "en")
