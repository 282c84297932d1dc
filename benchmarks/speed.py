"""panthoot against the peer stack, the every-frame loop and decoding alone, timed in one run.

    python benchmarks/speed.py CLIPS --work DIR [--variants original 1080p mjpeg] [--whole-loop]

It uses the starter and default settings, on a GPU if there is one, and needs the `train` and `yolo` extras. Models
are loaded before anything is timed. Re-encoded clips, and what the loop found, are kept in DIR.

The loop takes a quarter of an hour on two cores, so it goes through every frame of the first variant only, and only
if DIR lacks its findings. Otherwise it is timed on every tenth frame and scaled; `--whole-loop` never does that.
"""

import argparse
import time
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import av
import footage
import msgpack
from baselines import EveryFrameLoop, PeerStack, decoded
from findings import is_kept, lasting, namings

from panthoot_agent.analysis import analyse
from panthoot_core.inference.models import Models
from panthoot_core.inference.selection import Selection
from panthoot_core.media.files import CLIP_SUFFIXES, expand
from panthoot_core.protocol.findings import Findings
from panthoot_core.settings import Settings

LOOP_STRIDE = 10


class Row(NamedTuple):
    ours: float
    decoding: float
    peers: float
    loop: float
    looks: int
    kept: int
    tracks: int
    named: int
    apes: int

    def show(self, name: str) -> None:
        seconds = f"{self.ours:7.2f}{self.decoding:9.2f}{self.peers:8.1f}{self.loop:8.0f}"
        ratios = f"{self.peers / self.ours:8.1f}{self.loop / self.ours:8.1f}"
        print(
            f"{name:<22}{seconds}{ratios}{self.looks:7}{self.kept:5}/{self.tracks:<3}{self.named:4}/{self.apes}",
            flush=True,
        )


def timed[Result](work: Callable[[], Result]) -> tuple[float, Result]:
    started = time.perf_counter()
    result = work()
    return time.perf_counter() - started, result


def measure(clip: Path, models: Models, peers: PeerStack, loop: EveryFrameLoop, found: Path, whole_loop: bool) -> Row:
    with av.open(clip) as container:
        frame_seconds = 1 / float(container.streams.video[0].guessed_rate)
    decoding, _ = timed(lambda: deque(decoded(clip), 0))
    seconds, ours = timed(lambda: analyse(clip, models))
    peer_seconds, _ = timed(lambda: peers.run(clip, ours.findings))
    if whole_loop or not found.exists():
        loop_seconds, thorough = timed(lambda: loop.run(clip))
        found.write_bytes(msgpack.packb(thorough.findings.model_dump()))
    else:
        loop_seconds = loop.estimate(clip, LOOP_STRIDE, frame_seconds)
    truth = Findings.model_validate(msgpack.unpackb(found.read_bytes()))
    kept = [is_kept(track, ours.findings) for track in lasting(truth, frame_seconds)]
    named = list(namings(truth, ours.findings, frame_seconds))
    return Row(
        seconds, decoding, peer_seconds, loop_seconds, len(ours.looks), sum(kept), len(kept), sum(named), len(named)
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("clips", type=Path)
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--variants", nargs="+", choices=(names := ["original", *footage.FORMATS]), default=names)
    parser.add_argument("--whole-loop", action="store_true")
    arguments = parser.parse_args()
    arguments.work.mkdir(parents=True, exist_ok=True)
    clips, models = expand([arguments.clips], CLIP_SUFFIXES), Selection(Settings()).current()
    print(models.name, "by", models.compile())
    peers, loop = PeerStack(), EveryFrameLoop(models.bundle)

    for variant in arguments.variants:
        print(f"\n{variant:<22}ours, s decoding   peers    loop x peers  x loop  looks   tracks  apes")
        rows = []
        for clip in clips:
            encoded, found = footage.re_encoded(clip, variant, arguments.work), arguments.work / f"{clip.stem}.loop"
            rows.append(measure(encoded, models, peers, loop, found, arguments.whole_loop))
            rows[-1].show(clip.stem)
        Row(*map(sum, zip(*rows, strict=True))).show("all")


if __name__ == "__main__":
    main()
