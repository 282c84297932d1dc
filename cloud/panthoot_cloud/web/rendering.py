"""From templates to pages. Everything in them is escaped."""

import hashlib
from base64 import b64encode
from collections.abc import Callable, Iterable
from datetime import datetime
from functools import partial
from pathlib import Path
from urllib.parse import urlencode

import numpy as np
from fastapi import Request
from fastapi.responses import HTMLResponse
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from jinja2.filters import do_filesizeformat

from panthoot_cloud.languages import LANGUAGES, gettext, ngettext, pgettext, present_language, texts_of, values
from panthoot_cloud.languages.messages import told
from panthoot_cloud.languages.values import counted
from panthoot_cloud.names import plain
from panthoot_cloud.population.summary import short
from panthoot_cloud.store.tables import now
from panthoot_cloud.survey.sheets.descriptions import as_typed
from panthoot_cloud.web import charts
from panthoot_core.species.taxonomy import APE_TAXA

PAGE = 60
ROWS_SHOWN = 20

_STATIC = Path(__file__).with_name("static")
_STYLE = (_STATIC / "style.css").read_text(encoding="utf-8")

STYLE_HASH = f"sha256-{b64encode(hashlib.sha256(_STYLE.encode()).digest()).decode()}"
"""The sign-in page holds the style itself, since no file is served before signing in."""


def _degrees(value: float | None) -> str:
    """Never with an exponent, which no form would take back."""
    return "" if value is None else np.format_float_positional(value, trim="-")


def _ago(at: datetime | None) -> str:
    if at is None:
        return gettext("never")
    minutes = int((now() - at).total_seconds() // 60)
    if minutes < 1:
        return gettext("just now")
    hours = minutes // 60
    span = (
        counted(minutes, "minute")
        if hours < 2
        else counted(hours, "hour")
        if hours < 48
        else counted(hours // 24, "day")
    )
    return gettext("{span} ago").format(span=span)


def _size(size: int) -> str:
    amount, unit = do_filesizeformat(size).split()
    return f"{values.digits(amount)} {values.word(unit)}"


def _choices(name: Callable[[str], str], stored: Iterable[str]) -> list[tuple[str, str]]:
    return [(each, name(each)) for each in stored]


templates = Environment(
    loader=FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
    extensions=["jinja2.ext.i18n"],
)
# A translation is markup, like the template that it stands in. The values that are put into it are escaped.
templates.install_gettext_callables(gettext, ngettext, newstyle=True, pgettext=pgettext)  # type: ignore[attr-defined]
templates.filters |= {
    "ago": _ago,
    "by_text": lambda choices: sorted(choices, key=lambda choice: plain(choice[1])),
    "counted": counted,
    "day": values.day,
    "degrees": _degrees,
    "minute": values.minute,
    "number": values.number,
    "percent": values.percent,
    "short": lambda number: values.digits(short(number)),
    "size": _size,
    "species": values.species,
    "told": told,
    "typed": as_typed,
    "word": values.word,
}
templates.globals |= {
    "apes": list(APE_TAXA),
    "page_size": PAGE,
    "charts": charts,
    "language": present_language,
    "languages": LANGUAGES,
    "script_texts": lambda: texts_of("script", present_language()),
    "species_choices": partial(_choices, values.species),
    "word_choices": partial(_choices, values.word),
    "style": _STYLE,
    "icon": f"data:image/svg+xml;base64,{b64encode((_STATIC / 'icon.svg').read_bytes()).decode()}",
    "static": {
        path.name: f"/static/{path.name}?{hashlib.sha256(path.read_bytes()).hexdigest()[:8]}"
        for path in _STATIC.iterdir()
    },
}


def render(request: Request, template: str, status: int = 200, /, **shown: object) -> HTMLResponse:
    def here(**changes: object) -> str:
        """This page's address, with other values in its query."""
        query = {name: value for name, value in {**request.query_params, **changes}.items() if value not in (None, "")}
        return f"{request.scope['path']}?{urlencode(query)}"

    seen = getattr(request.state, "seen", None)
    shared = {"person": request.state.person, "seen": seen, "path": request.scope["path"], "here": here}
    return HTMLResponse(templates.get_template(f"{template}.html").render(shared | shown), status)
