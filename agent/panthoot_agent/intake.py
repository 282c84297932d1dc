"""Taking in one complete file: hash it, analyse it unless its bytes are known, and record the result."""

import hashlib
import logging
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from panthoot_agent.analysis import Analysis
from panthoot_agent.ledger import Ledger
from panthoot_agent.reports import messages_for
from panthoot_agent.scanner import Signature
from panthoot_core.media.files import printable
from panthoot_core.messages import Findings

log = logging.getLogger(__name__)

MAX_ATTEMPTS = 3
"""A file that was being analysed at this many crashes is taken for their cause."""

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
            if self._ledger.has_media(media):
                self._ledger.record(path, signature, media)
                log.info("%s: already analysed", printable(relative))
                return
            replaces = self._unfinished_copy(path, signature)
        except OSError as error:
            log.warning("%s: cannot read it (%s); will try again", printable(relative), error.strerror)
            return

        if (analysis := self._attempt(path, media)) and Signature.of(path) == signature:
            self._ledger.record(path, signature, media, messages_for(analysis, media, relative, replaces))
            log.info("%s: %s", printable(relative), describe(analysis.findings))

    def _attempt(self, path: Path, media: str) -> Analysis | None:
        if self._ledger.count_attempt(media) > MAX_ATTEMPTS:
            cause = f"set aside: its analysis crashed {MAX_ATTEMPTS} times"
            return Analysis(Findings(status="unreadable", error=cause, bundle=self._bundle))
        try:
            analysis = self._analyse(path)
        except InterruptedAnalysisError:
            analysis = None
        except Exception:
            log.exception("%s: analysis failed; will try again", printable(path))
            return None
        self._ledger.count_attempt(media, change=-1)
        return analysis

    def _unfinished_copy(self, path: Path, signature: Signature) -> str | None:
        """The media that this path held while a stalled copy looked complete, if that is what happened."""
        earlier = self._ledger.earlier_file(path)
        if earlier is None:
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


def describe(findings: Findings) -> str:
    if findings.status == "unreadable":
        return f"unreadable: {findings.error}"
    labels = Counter(track.label for track in findings.tracks)
    seen = ", ".join(f"{count} {label}" for label, count in labels.items()) or "nothing seen"
    return f"{seen} (partial: {findings.error})" if findings.error else seen
