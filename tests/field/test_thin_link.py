"""A backlog over a link that keeps dropping. `--full` makes that 10 kbit/s, with 2 s of delay each way."""

import time

import numpy as np
from PIL import Image
from sqlalchemy import select
from support.samples import ape, column, face_picture, media_id, other, report
from support.servers import eventually
from support.thin_link import ThinLink

from panthoot_agent.inbox.scanner import Signature
from panthoot_cloud.store.tables import Face, Sighting
from panthoot_core.vision.pictures import to_jpeg

BYTES_BETWEEN_DROPS = 40_000
"""About 100 s of the slow link."""


def fill(ledger, folder, numbers):
    """Apes with faces, in messages of the real sizes. The last file shows a person."""
    for number in numbers:
        random = np.random.default_rng(number)
        jpeg = to_jpeg(Image.fromarray(random.integers(256, size=(72, 72, 3), dtype=np.uint8)), 75)
        messages = [report(number, ape(random.normal(size=1024), range(12))), face_picture(number, content=jpeg)]
        messages = [report(number, other("person", "human"))] if number == numbers[-1] else messages
        ledger.record(folder / str(number), Signature(0, 0, 0), media_id(number), messages)


def test_a_backlog_drains_with_its_alert_first_and_little_is_sent_twice(camp, full):
    files, slow = (40, (10_000, 2.0)) if full else (20, (400_000, 0.05))
    with ThinLink(camp.broker_port) as clear, ThinLink(camp.broker_port, *slow) as thin:
        ledgers = {"near": camp.add_station("near", clear.port), "far": camp.add_station("far", thin.port)}
        fill(ledgers["far"], camp.folder, range(files))
        fill(ledgers["near"], camp.folder, range(files, 2 * files))
        camp.start("broker", "hq")
        eventually(camp.is_healthy)
        camp.start("far")
        started, drops = time.monotonic(), 0
        while ledgers["far"].counts()["waiting"]:
            assert time.monotonic() - started < 1500, "it never drained"
            if thin.bytes_up > (drops + 1) * BYTES_BETWEEN_DROPS:
                thin.drop()
                drops += 1
            time.sleep(0.02)
        seconds = time.monotonic() - started
        with camp.store.reading() as session:
            kinds = session.scalars(select(Sighting.kind).order_by(Sighting.id)).all()
        assert kinds == ["person", *["animal"] * (files - 1)]
        assert all(column(camp.store, Face.jpeg))
        assert drops >= 2
        if full:  # against the same backlog over a clear link, so that each new handshake counts as waste too
            camp.start("near")
            eventually(lambda: not ledgers["near"].counts()["waiting"])
            print(f"{thin.bytes_up} bytes for {clear.bytes_up}, with {drops} drops in {seconds:.0f} s")
            assert thin.bytes_up < 1.2 * clear.bytes_up
