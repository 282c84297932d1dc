"""Analysing media again, as a higher revision that replaces the earlier one at HQ."""

import logging
from collections import Counter
from collections.abc import Callable
from pathlib import Path, PurePosixPath

from panthoot_agent.analysis import Analysis
from panthoot_agent.inbox.content import intact
from panthoot_agent.inbox.scanner import Signature
from panthoot_agent.intake.reports import messages_for
from panthoot_agent.ledger import Analysed, Ledger
from panthoot_core.media.files import printable
from panthoot_core.protocol.messages import Version
from panthoot_core.runtime.progress import progress

log = logging.getLogger(__name__)

OUTCOMES = ("reprocessed", "missing", "failed")


def reprocess(ledger: Ledger, due: list[Analysed], analyse: Callable[[Path], Analysis], run: int) -> dict[str, int]:
    """Media that is gone, or can no longer be read, keeps its earlier report. Gives the count of each outcome."""
    outcomes = Counter(_again(ledger, each, analyse, run) for each in progress(due, "Reprocessing"))
    return {outcome: outcomes[outcome] for outcome in OUTCOMES}


def _again(ledger: Ledger, earlier: Analysed, analyse: Callable[[Path], Analysis], run: int) -> str:
    if (found := intact(earlier.paths, earlier.digest)) is None:
        ledger.register.give_up_on(earlier.media)
        return "missing"
    path, signature = found
    try:
        analysis = analyse(path)
    except Exception:
        log.exception("%s: analysis failed; its earlier report stands", printable(path))
        return "failed"
    if Signature.of(path) != signature or (analysis.findings.status == "unreadable" != earlier.status):
        log.warning("%s: cannot be read as before; its earlier report stands", printable(path))
        return "failed"
    relative = PurePosixPath(earlier.reported_path or path.name)
    version, replaced = Version(run, earlier.revision + 1), ledger.register.replaced_by(earlier.media)
    ledger.record(path, signature, earlier.media, messages_for(analysis, earlier.media, relative, version, replaced))
    return "reprocessed"
