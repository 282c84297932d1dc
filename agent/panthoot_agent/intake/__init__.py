"""Taking in one complete file: hash it, analyse it unless its bytes are known, and record the result."""

import logging
from collections import Counter
from collections.abc import Callable
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from panthoot_agent.analysis import Analysis
from panthoot_agent.inbox.content import essence_of, gaps_in
from panthoot_agent.inbox.scanner import Signature
from panthoot_agent.intake.decoder_check import fault_of
from panthoot_agent.intake.duplicates import Arrival
from panthoot_agent.intake.reports import in_place_of, messages_for
from panthoot_agent.ledger import Ledger
from panthoot_agent.ledger.known_media import MediaEntry, Traits, tagged_time
from panthoot_core.media.files import printable
from panthoot_core.protocol.findings import Findings
from panthoot_core.protocol.messages import Move, Report, Version

log = logging.getLogger(__name__)

MAX_FAILURES = 3
"""Tries of a file whose analysis raises an error."""

MAX_ATTEMPTS = 12
"""A file that decodes, but was being analysed at this many stops, is taken for their cause."""


class Author(NamedTuple):
    """Which station analyses, and in which of its runs."""

    key: bytes
    run: int


NOBODY = Author(b"", 0)


class InterruptedAnalysisError(Exception):
    """The station is stopping; the file is not to blame."""


class Intake:
    def __init__(
        self, inbox: Path, ledger: Ledger, analyse: Callable[[Path], Analysis], bundle: str, author: Author = NOBODY
    ) -> None:
        self._inbox = inbox
        self._ledger = ledger
        self._analyse = analyse
        self._bundle = bundle
        self._author = author

    def take(self, path: Path, signature: Signature) -> None:
        """A file that cannot be taken now is left unrecorded, so the next scan brings it back."""
        name = printable(path.relative_to(self._inbox))
        try:
            arrival = Arrival(self._inbox, self._ledger.register, path, signature)
            known, unfinished = arrival.known(), arrival.unfinished()
            outcome = self._take_known(arrival, known, unfinished) if known else self._take_new(arrival, unfinished)
        except OSError as error:
            log.warning("%s: cannot read it (%s); will try again", name, error.strerror)
        else:
            if outcome:
                log.info("%s: %s", name, outcome)

    def _take_known(self, arrival: Arrival, known: MediaEntry, unfinished: MediaEntry | None) -> str | None:
        messages: list[Report | Move] = []
        if unfinished and unfinished.media != known.replaced_by:
            standing = self._ledger.register.get(known.replaced_by) or known
            if (report := self._report_again(standing, [unfinished.media])) is None:
                return self._take_new(arrival, unfinished)
            messages.append(report)
        if move := arrival.move_of(known):
            messages.append(move)
        traits = Traits(arrival.digest, arrival.stamp if move or arrival.is_at(known) else None)
        if Signature.of(arrival.path) != arrival.signature:
            return None
        self._ledger.record(arrival.path, arrival.signature, known.media, messages, traits)
        return f"moved from {known.path}" if move else "already analysed"

    def _take_new(self, arrival: Arrival, unfinished: MediaEntry | None) -> str | None:
        path, signature, register = arrival.path, arrival.signature, self._ledger.register
        if (analysis := self._attempt(path, arrival.digest)) is None:
            return None
        if analysis.findings.status == "unreadable":
            media, traits = arrival.id_if_unreadable(self._author.key), Traits(arrival.digest, arrival.stamp, [], b"")
        else:
            gaps, at = gaps_in(path, signature.size), tagged_time(analysis.findings)
            media, traits = arrival.digest, Traits(arrival.digest, arrival.stamp, gaps, essence_of(path), at)
        if Signature.of(path) != signature:
            self._ledger.count_attempt(arrival.digest, change=-1)
            return None

        twin = arrival.with_other_tags(traits)
        earlier = [each for each in (unfinished, twin) if each]
        replaced = [each.media for each in earlier]
        if twin and arrival.still_lies(twin) and (report := self._report_again(twin, [media, *replaced])):
            self._ledger.record(path, signature, media, [report], traits)
            return f"already analysed, as {twin.path} with other tags"
        own = register.get(media)
        versions = [Version(self._author.run, 0), *(each.version for each in (*earlier, own) if each)]
        version = Version(max(run for run, _ in versions), max(revision for _, revision in versions) + 1)
        relative = PurePosixPath(own.path) if own and arrival.still_lies(own) else arrival.relative
        replaced = self._with_forerunners(media, replaced)
        self._ledger.record(path, signature, media, messages_for(analysis, media, relative, version, replaced), traits)
        return describe(analysis.findings)

    def _report_again(self, entry: MediaEntry, replaced: list[str]) -> Report | None:
        """So that HQ, if it has the others, counts only this one. None if the report is no longer kept."""
        report = self._ledger.outbox.report_of(entry.media)
        return report and in_place_of(report, self._with_forerunners(entry.media, replaced))

    def _with_forerunners(self, media: str, replaced: list[str]) -> list[str]:
        forerunners = [old for each in (*replaced, media) for old in self._ledger.register.replaced_by(each)]
        return [each for each in dict.fromkeys(replaced + forerunners) if each != media]

    def _attempt(self, path: Path, digest: str) -> Analysis | None:
        attempt = self._ledger.count_attempt(digest)
        if attempt > MAX_ATTEMPTS:
            return self._set_aside(f"the station stopped {MAX_ATTEMPTS} times while analysing it")
        if attempt > 1 and (fault := fault_of(path)):
            return self._set_aside(fault)
        try:
            return self._analyse(path)
        except InterruptedAnalysisError:
            self._ledger.count_attempt(digest, change=-1)
        except Exception as error:
            log.exception("%s: analysis failed", printable(path))
            if attempt >= MAX_FAILURES:
                return self._set_aside(f"its analysis fails with {type(error).__name__}")
        return None

    def _set_aside(self, cause: str) -> Analysis:
        return Analysis(Findings(status="unreadable", error=f"set aside: {cause}", bundle=self._bundle))


def describe(findings: Findings) -> str:
    if findings.status == "unreadable":
        return f"unreadable: {findings.error}"
    labels = Counter(track.label for track in findings.tracks)
    seen = ", ".join(f"{count} {label}" for label, count in labels.items()) or "nothing seen"
    return f"{seen} (partial: {findings.error})" if findings.error else seen
