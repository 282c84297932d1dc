"""E-mail, SMS, chats and the other services that Apprise reaches."""

import hashlib
from collections.abc import Iterator, Sequence
from contextvars import ContextVar

from pydantic import SecretStr

from panthoot_cloud.store.tables import Alert
from panthoot_core.errors import PanthootError

_reached: ContextVar[set[str]] = ContextVar("reached")
"""Apprise hands the context to its threads, so one that outlives its timeout cannot mark a later alert."""


class Service:
    """One URL, which may name many recipients.

    Apprise reports failure if any of them fails, and not which. But its plug-ins ask `is_delivered` before each
    recipient and call `mark_delivered` after, for its own retries. Those two are answered here, from what HQ stores.
    """

    def __init__(self, number: int, url: str) -> None:
        import apprise  # its hundreds of plug-ins are slow to load

        self._sender = apprise.Apprise()
        if not self._sender.add(url):
            raise PanthootError(
                f"alert_urls: Apprise does not understand URL {number}. Its manual has the form for each service."
            )
        self._plugin = self._sender[0]
        self._plugin.is_delivered, self._plugin.mark_delivered = self._is_delivered, self._mark_delivered  # type: ignore[method-assign]
        self.name = f"{self._plugin.service_name} {_digest(url)[:4]}"

    def __call__(self, alert: Alert, reached: set[str]) -> bool:
        _reached.set(reached)
        return bool(self._sender.notify(alert.body, alert.title, "warning", body_format="text"))

    def _is_delivered(self, key: object, per_message: bool = False) -> bool:
        return self._recipient(key, per_message) in _reached.get()

    def _mark_delivered(self, key: object, per_message: bool = False) -> None:
        _reached.get().add(self._recipient(key, per_message))

    def _recipient(self, key: object, per_message: bool) -> str:
        """Its slot tells apart the pieces of a long text. It is hashed, since it may be a phone number or a secret."""
        return _digest(repr(self._plugin._slot(key, per_message)))[:16]


def services(entries: Sequence[SecretStr]) -> Iterator[Service]:
    """Apprise takes several URLs in one text. Each is a service of its own here."""
    for number, entry in enumerate(entries, 1):
        from apprise.utils.parse import parse_urls

        urls = parse_urls(entry.get_secret_value())  # type: ignore[no-untyped-call]
        yield from (Service(number, url) for url in urls or [""])


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
