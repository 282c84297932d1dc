"""What a person does to a station from outside it, whether or not it is running."""

from pathlib import Path

from panthoot_agent.analysis import SamplingRate, analyse
from panthoot_agent.intake.reprocess import reprocess
from panthoot_agent.ledger import Ledger
from panthoot_agent.link.identity import next_run, own_identity, with_own_name
from panthoot_agent.link.stick import exchange
from panthoot_core.errors import PanthootError
from panthoot_core.inference.selection import Selection
from panthoot_core.protocol.stick import require_stick
from panthoot_core.runtime.threads import exclusive
from panthoot_core.settings import Settings


def exchange_by_stick(stick: Path, settings: Settings) -> dict[str, int]:
    settings = with_own_name(settings)
    require_stick(stick)
    with Ledger.existing(settings.data) as ledger:
        counts = exchange(ledger.outbox, own_identity(settings), stick)
        ledger.outbox.forget_delivered(settings.resend_megabytes)
    return counts


def reprocess_folder(folder: Path, settings: Settings, *, everything: bool) -> dict[str, int]:
    """What other bundles analysed there, or with `everything` the present one too."""
    folder, pace = folder.resolve(), SamplingRate.of(settings)
    with Ledger.existing(settings.data) as ledger, exclusive(settings.data, "reprocess"):
        if not ledger.analysed(folder):
            raise PanthootError(f"The station in {settings.data} has analysed nothing in {folder}.")
        models = Selection(settings).current()
        due = ledger.analysed(folder, not_by=None if everything else models.name)
        return reprocess(ledger, due, lambda path: analyse(path, models, pace), next_run(settings.data))
