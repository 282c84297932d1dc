"""Seconds from a correction until its look-alikes have their new label, in a real `hq serve` that is taking in reports.

    python benchmarks/answers.py --work DIR [--sightings N] [--rate REPORTS_A_SECOND]

Ten sightings of one species get a name that HQ has not met, so that all the others of that species must change.
It needs what `hq.py` needs. The filled store stays in DIR, and each run takes its corrections back.
"""

import argparse
import threading
import time
from itertools import count
from pathlib import Path

from hq import Hq, megabytes
from sqlalchemy import func, select
from survey import STATION, Survey

from panthoot_cloud.store.tables import Sighting
from panthoot_core.inference.selection import Selection
from panthoot_core.protocol.mqtt import Link, topic
from panthoot_core.settings import Settings

CORRECTED = 10
COMMONEST = (12, 4, 1)
"""The places of the corrected species, by their numbers in the survey."""


def send_reports(hq: Hq, rate: float, stop: threading.Event) -> None:
    with Link(hq.account, "benchmark", [topic(STATION, "receipt")], lambda *_: None) as link:
        for number in count(hq.latest()):
            if stop.wait(1 / rate):
                return
            link.publish(STATION, "report", hq.survey.report(number, hq.size).encode())


def changes(hq: Hq, label: str, quiet_seconds: float) -> list[tuple[float, int]]:
    """Each time at which the label's count among the survey's sightings changed, until it has long stood still."""
    counted = select(func.count()).where(Sighting.label == label, Sighting.id <= hq.size)
    seen = [(time.perf_counter(), -1)]
    while time.perf_counter() < seen[-1][0] + quiet_seconds:
        with hq.store.reading() as session:
            if (now := session.scalar(counted) or 0) != seen[-1][1]:
                seen.append((time.perf_counter(), now))
        time.sleep(quiet_seconds / 100)
    return seen[1:]


def time_correction(hq: Hq, species: str, quiet_seconds: float) -> None:
    latest = select(Sighting.id).where(Sighting.label == species, Sighting.id <= hq.size).order_by(Sighting.id.desc())
    with hq.store.reading() as session:
        body = {"sightings": session.scalars(latest.limit(CORRECTED)).all(), "label": "saola", "group": "bovidae"}
    started, stored = time.perf_counter(), hq.latest()
    hq.web.post("/api/v1/species/correct", json=body).raise_for_status()
    page = hq.web.get("/species").raise_for_status().elapsed.total_seconds()
    followed = [(at - started, now - CORRECTED) for at, now in changes(hq, "saola", quiet_seconds) if now > CORRECTED]
    (first, _), (_, followers) = followed[0], followed[-1]
    most = next(at for at, now in followed if now >= 0.99 * followers)  # new reports go on moving a few
    rate = (hq.latest() - stored) / (time.perf_counter() - started)
    print(
        f"{followers:>6} labels follow: the first after {first:.1f} s, 99% after {most:.1f} s; "
        f"the next question in {page:.2f} s; {rate:.0f} reports stored a second"
    )
    hq.web.post("/api/v1/actions/undo", json={}).raise_for_status()
    changes(hq, "saola", quiet_seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--sightings", type=int, default=10_000)
    parser.add_argument("--rate", type=float, default=10)
    arguments = parser.parse_args()
    embedder = Selection(Settings(data=arguments.work)).current().face_embedder.entry
    survey, stop = Survey(embedder.fingerprint, embedder.dimensions), threading.Event()
    with Hq(arguments.work.absolute() / f"hq-{arguments.sightings}", survey, arguments.sightings) as hq:
        hq.start()
        started = time.perf_counter()
        while not hq.web.get("/api/v1/species/progress").json()["sightings"]:
            time.sleep(0.5)
        print(f"The first fit took {(fit_seconds := time.perf_counter() - started):.0f} s after HQ's start")
        changes(hq, "animal", quiet_seconds := max(fit_seconds / 2, 5))
        labels = sorted(hq.web.get("/api/v1/species").json(), key=lambda each: -each["unjudged"])
        species = [each["name"] for each in labels if each["lineage"] and "hominidae" not in each["lineage"]]
        threading.Thread(target=send_reports, args=(hq, arguments.rate, stop)).start()
        hq.callback(stop.set)
        for place in COMMONEST:
            time_correction(hq, species[place - 1], quiet_seconds)
        print(f"HQ's memory: {megabytes(hq.process, 'VmHWM')} MB at most")


if __name__ == "__main__":
    main()
