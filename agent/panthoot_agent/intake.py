"""Taking in one complete file: hash it, analyse it unless its bytes are known, and record the result."""

import hashlib
import logging
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from panthoot_agent.analysis import Analysis
from panthoot_agent.ledger import Ledger
from panthoot_agent.reports import messages_for
from panthoot_agent.scanner import Signature
from panthoot_agent.trial import fault_of
from panthoot_core.findings import Findings
from panthoot_core.media.files import printable

log = logging.getLogger(__name__)

MAX_FAILURES = 3
"""Tries of a file whose analysis raises an error."""

MAX_ATTEMPTS = 12
"""A file that decodes, but was being analysed at this many stops, is taken for their cause."""

_CHUNK = 1 << 20


class InterruptedAnalysisError(Exception):
    """The station is stopping; the file is not to blame."""


class Intake:
    def __init__(self, inbox: Path, ledger: Ledger, analyse: Callable[[Path], Analysis], bundle: str) -> None:
        self._inbox = inbox
        self._ledger = ledger
        self._analyse = analyse
        self._bundle = bundle

    def take(self, path: Path, signature: Signature) -> None:
        """A file that cannot be taken now is left unrecorded, so the next scan brings it back."""
        relative = path.relative_to(self._inbox)
        try:
            media = content_hash(path, signature.size)
            replaces = self._unfinished_copy(path, signature, media)
        except OSError as error:
            log.warning("%s: cannot read it (%s); will try again", printable(relative), error.strerror)
            return

        if self._ledger.has_media(media):
            known = self._ledger.outbox.report_of(media) if replaces else None
            self._ledger.record(
                path, signature, media, [known.model_copy(update={"replaces": replaces})] if known else []
            )
            log.info("%s: already analysed", printable(relative))
        elif (analysis := self._attempt(path, media)) and Signature.of(path) == signature:
            self._ledger.record(path, signature, media, messages_for(analysis, media, relative, replaces))
            log.info("%s: %s", printable(relative), describe(analysis.findings))

    def _attempt(self, path: Path, media: str) -> Analysis | None:
        attempt = self._ledger.count_attempt(media)
        if attempt > MAX_ATTEMPTS:
            return self._set_aside(f"the station stopped {MAX_ATTEMPTS} times while analysing it")
        if attempt > 1 and (fault := fault_of(path)):
            return self._set_aside(fault)
        try:
            return self._analyse(path)
        except InterruptedAnalysisError:
            self._ledger.count_attempt(media, change=-1)
        except Exception as error:
            log.exception("%s: analysis failed", printable(path))
            if attempt >= MAX_FAILURES:
                return self._set_aside(f"its analysis fails with {type(error).__name__}")
        return None

    def _set_aside(self, cause: str) -> Analysis:
        return Analysis(Findings(status="unreadable", error=f"set aside: {cause}", bundle=self._bundle))

    def _unfinished_copy(self, path: Path, signature: Signature, media: str) -> str | None:
        """The media that this path held while a stalled copy looked complete, if that is what happened."""
        earlier = self._ledger.earlier_file(path)
        if earlier is None or earlier.media == media:
            return None
        grown = earlier.size < signature.size and content_hash(path, earlier.size) == earlier.media
        return earlier.media if grown or earlier.status == "unreadable" else None


def content_hash(path: Path, length: int) -> str:
    """SHA-256 of a file's first bytes."""
    digest = hashlib.sha256()
    with path.open("rb") as file:
        for start in range(0, length, _CHUNK):
            digest.update(file.read(min(_CHUNK, length - start)))
    return digest.hexdigest()


def intact(paths: Iterable[Path], media: str) -> tuple[Path, Signature] | None:
    """The first of these that still holds this media."""
    for path in paths:
        with suppress(OSError):
            if (signature := Signature.of(path)) and content_hash(path, signature.size) == media:
                return path, signature
    return None


def describe(findings: Findings) -> str:
    if findings.status == "unreadable":
        return f"unreadable: {findings.error}"
    labels = Counter(track.label for track in findings.tracks)
    seen = ", ".join(f"{count} {label}" for label, count in labels.items()) or "nothing seen"
    return f"{seen} (partial: {findings.error})" if findings.error else seen
