"""What a station costs, through the commands that users run: start, photos, empty clips, memory, idling and bytes.

    python benchmarks/station.py DATA --work DIR [--only memory start photos empty idle wire]

DATA is the folder of test data. It reads /proc, so it needs Linux.
"""

import argparse
import os
import statistics
import subprocess
import sys
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path, PurePath
from tempfile import TemporaryDirectory

import footage

from panthoot_agent.analysis import analyse
from panthoot_agent.inbox.scanner import Signature
from panthoot_agent.intake.reports import messages_for
from panthoot_agent.ledger import LEDGER_FILE, Ledger
from panthoot_core.inference.selection import Selection
from panthoot_core.settings import Settings

PANTHOOT = [sys.executable, "-m", "panthoot"]
PHOTOS = 60
IDLE_FILES = 100_000
IDLE_SECONDS = 95


def run(*arguments: object) -> tuple[list[float], float]:
    """When each line of output came, in seconds, and the peak memory in MB."""
    started = time.perf_counter()
    with subprocess.Popen([*PANTHOOT, *map(str, arguments)], stdout=subprocess.PIPE) as process:
        lines = [time.perf_counter() - started for _ in process.stdout or ()]
        return lines, os.wait4(process.pid, 0)[2].ru_maxrss / 1000


@contextmanager
def station(inbox: Path, data: Path) -> Iterator[subprocess.Popen[str]]:
    """It has no broker, so its reports stay in the outbox."""
    command = [*PANTHOOT, "agent", "run", str(inbox), "--data", str(data), "--broker", "mqtt://127.0.0.1:1"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        try:
            yield process
        finally:
            process.terminate()


def start(data: Path, _work: Path) -> None:
    print(f"--help: {statistics.median(run('--help')[0][-1] for _ in range(5)):.2f} s")
    (models := Selection(Settings()).current()).compile()
    started = time.perf_counter()
    analyse(clip := data / "clips" / "forest-chimps.mp4", models)
    analysis = time.perf_counter() - started
    whole = statistics.median(run("process", clip, "--json")[0][0] for _ in range(3))
    print(f"Warm start, with every model needed: {whole - analysis:.1f} s, and {analysis:.1f} s of analysis")


def photos(data: Path, work: Path) -> None:
    if not (folder := work / "photos").exists():
        folder.mkdir()
        small = sorted((data / "photos" / "southwest").glob("*/*.jpg"))
        for number, photo in enumerate(small[:: len(small) // PHOTOS]):
            footage.enlarged(photo, folder / f"{number:02}.jpg")
    count = len(list(folder.iterdir()))
    lines = run("process", folder, "--json")[0]
    print(f"Photos of 12 megapixels, by process: {(count - 3) / (lines[-1] - lines[2]):.1f} a second")
    with TemporaryDirectory() as temporary, station(folder, Path(temporary)) as process:
        logged = (time.perf_counter() for line in process.stdout or () if ".jpg: " in line)
        lines = [next(logged) for _ in range(count)]
    print(f"Photos of 12 megapixels, by a station: {(count - 3) / (lines[-1] - lines[2]):.1f} a second")


def empty(data: Path, work: Path) -> None:
    from baselines import decoded

    clip = footage.re_encoded(footage.after(data / "clips" / "night-nothing-seen.mp4", 4, work), "1080p", work)
    (models := Selection(Settings()).current()).compile()
    ratios = []
    for _ in range(3):
        started = time.perf_counter()
        deque(decoded(clip), 0)
        floor = time.perf_counter() - started
        analysis = analyse(clip, models)
        ratios.append((time.perf_counter() - started - floor) / floor)
    gap = max(later - earlier for earlier, later in pairwise([*analysis.looks, analysis.findings.duration]))
    print(
        f"An empty 1080p clip: {statistics.median(ratios):.1f} times its decoding of {floor:.2f} s, with "
        f"{len(analysis.findings.tracks)} tracks and {len(analysis.looks)} looks up to {gap:.1f} s apart"
    )


def memory(data: Path, work: Path) -> None:
    for minutes in (1, 10):
        clip = footage.looped(data / "clips" / "forest-chimps.mp4", 60 * minutes, work)
        lines, megabytes = run("process", clip, "--json")
        print(f"A clip of {minutes} minute(s), full of apes: {megabytes:.0f} MB, {lines[-1]:.0f} s")


def idle(_data: Path, work: Path) -> None:
    inbox, data = work / "idle-inbox", work / "idle-data"
    if not (data / LEDGER_FILE).exists():
        data.mkdir()
        with Ledger(data / LEDGER_FILE) as ledger:
            ledger._database.execute("PRAGMA synchronous = OFF")
            for number in range(IDLE_FILES):
                (path := inbox / f"camera{number // 5000}" / f"{number // 500}" / f"{number}.jpg").parent.mkdir(
                    parents=True, exist_ok=True
                )
                path.write_bytes(b"done")
                ledger.record(path, Signature.of(path), "")

    def used() -> float:
        return sum(map(int, Path(f"/proc/{process.pid}/stat").read_text().split()[13:15])) / os.sysconf("SC_CLK_TCK")

    with station(inbox, data) as process:
        time.sleep(10)
        before = used()
        time.sleep(IDLE_SECONDS)
        print(f"Idle with {IDLE_FILES} files: {(used() - before) / IDLE_SECONDS:.1%} of a core, between thorough scans")


def wire(data: Path, work: Path) -> None:
    def sizes(path: Path, keep: slice) -> list[int]:
        analysis = analyse(path, models)
        kept = sorted(analysis.followed, key=lambda each: -sum(face.quality for face in each.track.face_tracks))[keep]
        findings = analysis.findings.model_copy(update={"tracks": tuple(each.track for each in kept)})
        messages = messages_for(type(analysis)(findings, kept), "f" * 64, PurePath("ridge/DCIM/100MEDIA", path.name))
        return [len(message.encode()) for message in messages]

    models = Selection(Settings()).current()
    print(f"A blank: {sizes(min((data / 'photos' / 'southwest' / 'blank').iterdir()), slice(None))[0]} bytes")
    report, *pictures = sizes(data / "clips" / "forest-chimps.mp4", slice(1))
    print(f"An ape with {len(pictures) - 1} face track(s): {report} bytes, and {report + sum(pictures)} with pictures")


def main() -> None:
    # Memory comes first: Linux starts a child's peak at its parent's, and the later parts load models here.
    parts = {part.__name__: part for part in (memory, start, photos, empty, idle, wire)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    arguments = parser.parse_args()
    arguments.work.mkdir(parents=True, exist_ok=True)
    for name in arguments.only:
        parts[name](arguments.data, arguments.work.resolve())


if __name__ == "__main__":
    main()
