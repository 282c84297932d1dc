"""From templates to pages. Everything in them is escaped."""

import hashlib
from base64 import b64encode
from datetime import datetime
from pathlib import Path
from urllib.parse import urlencode

import numpy as np
from fastapi import Request
from fastapi.responses import HTMLResponse
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from panthoot_cloud.names import counted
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


def _minute(at: datetime | None) -> str:
    return f"{at:%Y-%m-%d %H:%M}" if at else ""


def _degrees(value: float | None) -> str:
    """Never with an exponent, which no form would take back."""
    return "" if value is None else np.format_float_positional(value, trim="-")


def _ago(at: datetime | None) -> str:
    if at is None:
        return "never"
    seconds = (now() - at).total_seconds()
    for unit, length, below in (("minute", 60, 120), ("hour", 3600, 48), ("day", 86_400, 10**6)):
        if (count := int(seconds // length)) < below:
            return f"{counted(count, unit)} ago" if count > 0 else "just now"
    return "long ago"


templates = Environment(
    loader=FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
templates.filters |= {"ago": _ago, "counted": counted, "degrees": _degrees, "minute": _minute, "typed": as_typed}
templates.filters["short"] = short
templates.globals |= {
    "apes": list(APE_TAXA),
    "page_size": PAGE,
    "charts": charts,
    "style": _STYLE,
    "icon": f"data:image/svg+xml;base64,{b64encode((_STATIC / 'icon.svg').read_bytes()).decode()}",
    "static": {
        path.name: f"/static/{path.name}?{hashlib.sha256(path.read_bytes()).hexdigest()[:8]}"
        for path in _STATIC.iterdir()
    },
}


def render(request: Request, template: str, status: int = 200, /, **values: object) -> HTMLResponse:
    def here(**changes: object) -> str:
        """This page's address, with other values in its query."""
        query = {name: value for name, value in {**request.query_params, **changes}.items() if value not in (None, "")}
        return f"{request.scope['path']}?{urlencode(query)}"

    seen = getattr(request.state, "seen", None)
    shared = {"person": request.state.person, "seen": seen, "path": request.scope["path"], "here": here}
    return HTMLResponse(templates.get_template(f"{template}.html").render(shared | values), status)
