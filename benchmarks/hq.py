"""A real `hq serve` behind Mosquitto with TLS, on SQLite: pages, reports a second, delay to the page, and exports.

    python benchmarks/hq.py --work DIR [--sightings N] [--only pages|reports|exports|backlog]

It needs the `dev` extra and Mosquitto. The filled store stays in DIR; a million sightings take 6 GB.
"""

import argparse
import json
import re
import shutil
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import httpx
import numpy as np
from sqlalchemy import func, select
from survey import STATION, Survey

from panthoot_agent.inbox.scanner import Signature
from panthoot_agent.ledger import LEDGER_FILE, Ledger
from panthoot_cloud.accounts.users import Accounts
from panthoot_cloud.stations.access import Access
from panthoot_cloud.store import Store
from panthoot_cloud.store.tables import Face, Sighting
from panthoot_core.inference.selection import Selection
from panthoot_core.protocol.mqtt import Broker, Link, topic
from panthoot_core.settings import Settings, load_settings

PANTHOOT = [sys.executable, "-m", "panthoot"]
PAGES = """/ /?camera=7 /?label=chimpanzee /?individual=9 /?camera=7&individual=9 /?station=ridge&label=leopard
    /?start=2024-03-01&end=2024-04-01 /?camera=7&label=leopard&start=2023-03-01 /?bad_clock=true /sightings/500
    /review /review?state=unsure /review/groups /review/search /species /species?label=chimpanzee /individuals
    /individuals/9 /survey /survey?label=chimpanzee&start=2024-01-01 /stations /stations/deployments
    /stations/corrections /stations/repeats /population /alerts /exports /log /account
    /visits /visits/all /visits/history /api/v1/visits /empty-files /empty-files?order=random"""
EXPORTS = {"camtrap-dp": [], "secr": ["--unreviewed", "leave-out"], "camtrapr": [], "megadetector": []}
EXPORTS |= {name: [] for name in ("unmarked", "geojson", "report")}
WINDOW = 400


class Hq(ExitStack):
    def __init__(self, data: Path, survey: Survey, sightings: int) -> None:
        super().__init__()
        self.data, self.survey, is_new = data, survey, not data.exists()
        self.store = self.enter_context(Store.open(Settings(data=data)))
        if is_new:
            survey.fill(self.store, sightings)
        self.size = sightings

    def start(self) -> None:
        config, port = self.data / "station.toml", free_port()
        shutil.rmtree(self.data / "broker", ignore_errors=True)
        Access(self.store, self.data).add_station(STATION, f"127.0.0.1:{free_port()}", config, renew=True)
        self.account = Broker.from_settings(load_settings(config))
        (accounts := Accounts(self.store)).save_user("ada", "correct horse", "admin")
        token = {"Authorization": f"Bearer {accounts.new_api_token('ada', 'benchmark')}"}
        self.web = httpx.Client(base_url=f"http://127.0.0.1:{port}", headers=token, timeout=300)
        mosquitto = shutil.which("mosquitto") or "/usr/sbin/mosquitto"
        self.enter_context(running(mosquitto, "-c", self.data / "broker" / "mosquitto.conf", quiet=True))
        self.process = self.enter_context(running(*PANTHOOT, "hq", "serve", "--data", self.data, "--port", str(port)))
        for _ in range(600):
            with suppress(httpx.TransportError):
                if self.web.get("/health").is_success:
                    return
            time.sleep(0.2)
        sys.exit("HQ or its broker did not start.")

    def latest(self) -> int:
        with self.store.reading() as session:
            return session.scalar(select(func.max(Sighting.id))) or 0

    def has_matched(self, after: int) -> bool:
        with self.store.reading() as session:
            return not session.scalar(select(Face.id).where(Face.sighting_id > after, ~Face.match.has()).limit(1))


@contextmanager
def running(*command: str | Path, quiet: bool = False) -> Iterator[subprocess.Popen[bytes]]:
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL if quiet else None) as process:
        try:
            yield process
        finally:
            process.kill()


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def megabytes(process: subprocess.Popen[bytes], field: str = "VmRSS") -> int:
    return int(re.findall(rf"{field}:\s+(\d+)", Path(f"/proc/{process.pid}/status").read_text())[0]) // 1000


def time_pages(hq: Hq, title: str) -> None:
    times: dict[str, list[float]] = {page: [] for page in PAGES.split()}
    for _ in range(9):
        for page, taken in times.items():
            taken.append(1000 * hq.web.get(page).raise_for_status().elapsed.total_seconds())
    slowest = sorted(times, key=lambda page: -np.median(times[page]))[:5]
    everything = np.concatenate(list(times.values()))
    late = ", ".join(f"{page} {each:.0f}" for page, taken in times.items() for each in taken if each > 200)
    print(f"pages, {title}: {np.mean(everything <= 200):.1%} within 200 ms; the others: {late or 'none'}")
    print("  slowest medians:", ", ".join(f"{page} {np.median(times[page]):.0f}" for page in slowest))


def time_reports(hq: Hq, count: int, apes: float, rate: float = np.inf) -> None:
    """With the live page's stream open. A report has reached the page once it, or a later one, is shown."""
    first = hq.latest()
    payloads = [hq.survey.report(first + number, hq.size, apes).encode() for number in range(count)]
    sent, shown, room = np.zeros(count), np.zeros(count), threading.Semaphore(WINDOW)

    def watch() -> None:
        with hq.web.stream("GET", "/events") as events:
            for line in events.iter_lines():
                cards = "".join(json.loads(line[5:])["changed"].values()) if line.startswith("data:") else ""
                upto = max(map(int, re.findall(r"/(\d+)\.mp4", cards)), default=0) - first + 1
                shown[: max(upto, 0)][shown[: max(upto, 0)] == 0] = time.perf_counter()
                if upto == count:
                    return

    (watcher := threading.Thread(target=watch)).start()
    with Link(hq.account, "benchmark", [topic(STATION, "receipt")], lambda *_: room.release()) as link:
        time.sleep(2)
        started = time.perf_counter()
        for number, payload in enumerate(payloads):
            sent[number] = started + number / rate
            time.sleep(max(sent[number] - time.perf_counter(), 0))
            room.acquire()
            link.publish(STATION, "report", payload)
        watcher.join()
        while not hq.has_matched(first):
            time.sleep(0.05)
        line = f"reports, {apes:.0%} with a face: {count / (time.perf_counter() - started):.0f} a second"
    delay = f", at the page after {np.percentile(shown - sent, 95):.2f} s at the 95th percentile"
    print(f"{line} of {rate} offered{delay}" if rate < np.inf else f"{line}, flat out")


def time_exports(hq: Hq) -> None:
    for name, options in EXPORTS.items():
        started, out = time.perf_counter(), hq.data / f"export-{name}"
        with running(*PANTHOOT, "hq", "export", name, "--out", out, "--data", hq.data, *options) as process:
            while process.poll() is None:
                with suppress(IndexError):  # it has just ended
                    most = megabytes(process, "VmHWM")
                time.sleep(0.05)
        assert process.returncode == 0
        print(f"export {name}: {time.perf_counter() - started:.0f} s, {most} MB at most")
        shutil.rmtree(out) if out.is_dir() else out.unlink()


def time_backlog(hq: Hq, count: int = 100_000) -> None:
    """A real station with a full outbox."""
    shutil.rmtree(data := hq.data / "station", ignore_errors=True)
    data.mkdir()
    with Ledger(data / LEDGER_FILE) as ledger:
        for start in range(first := hq.latest(), first + count, 1000):
            reports = [hq.survey.report(number, hq.size) for number in range(start, start + 1000)]
            ledger.record(data / str(start), Signature(0, 0, 0), reports[0].media, reports)
        command = ["agent", "run", data / "inbox", "--data", data, "--config", hq.data / "station.toml"]
        with running(*PANTHOOT, *command) as station:
            started = time.perf_counter()
            for left in (0.95, 0.5, 0):
                while ledger.outbox.count() > left * count:
                    time.sleep(1)
                seconds, sizes = time.perf_counter() - started, (megabytes(station), megabytes(hq.process))
                print(f"backlog, {left:.0%} left after {seconds:.0f} s: station {sizes[0]} MB, HQ {sizes[1]} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--sightings", type=int, default=1_000_000)
    parser.add_argument("--only", nargs="+", default=["exports", "pages", "reports", "backlog"])
    arguments = parser.parse_args()
    embedder = Selection(Settings(data=arguments.work)).current().face_embedder.entry
    survey = Survey(embedder.fingerprint, embedder.dimensions)
    with Hq(arguments.work.absolute() / f"hq-{arguments.sightings}", survey, arguments.sightings) as hq:
        if "exports" in arguments.only:
            time_exports(hq)
        hq.start()
        if "pages" in arguments.only:
            time_pages(hq, "while HQ fits everything after its start")
            time.sleep(60)
            time_pages(hq, "later")
        if "reports" in arguments.only:
            time_reports(hq, 10_000, apes=0.2)
            time_reports(hq, 10_000, apes=1)
            time_reports(hq, 10_000, apes=0.2, rate=500)
        if "backlog" in arguments.only:
            time_backlog(hq)
        print(f"HQ's memory: {megabytes(hq.process, 'VmHWM')} MB at most")


if __name__ == "__main__":
    main()
