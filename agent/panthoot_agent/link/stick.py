"""The station's side of a link that is a USB stick."""

from collections import Counter
from itertools import islice
from pathlib import Path

from panthoot_agent.ledger.outbox import Outbox
from panthoot_core.protocol.identity import Identity
from panthoot_core.protocol.messages import Holdings, Receipt
from panthoot_core.protocol.stick import ANSWERS, OUTBOX, folder_on, read_parcel, write_parcel
from panthoot_core.runtime.progress import progress


def exchange(outbox: Outbox, identity: Identity, stick: Path) -> dict[str, int]:
    """Take HQ's answers from the stick, and put all that still waits on it. A stick that is lost loses nothing."""
    folder, counts = folder_on(stick, identity), Counter({"confirmed": 0, "refused": 0})
    if (folder / ANSWERS).exists():
        answers, holdings = read_parcel(folder / ANSWERS), None
        while some := list(islice(answers, 1000)):
            receipts = [Receipt.decode(payload) for channel, payload in some if channel == Receipt.channel]
            outbox.settle(receipts)
            counts.update("refused" if receipt.refusal else "confirmed" for receipt in receipts)
            holdings = dict(some).get(Holdings.channel, holdings)
        if holdings:
            outbox.send_lost_again(Holdings.decode(holdings))
        (folder / ANSWERS).unlink()
    waiting = progress(outbox.all_waiting(), "Writing", outbox.count())
    written = write_parcel(folder / OUTBOX, ((each.channel, each.payload) for each in waiting), identity)
    return {**counts, "written": written}
