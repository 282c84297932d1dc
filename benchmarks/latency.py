"""Seconds from copying a clip into the inbox of a running `panthoot up` to a face picture on the open page.

    python benchmarks/latency.py CLIP [--runs N]

It needs the `dev` extra and Chromium. Every run starts a fresh HQ, so the clip is always its first.
"""

import argparse
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import Page, sync_playwright

PATIENCE_MS = 300_000


def measure(clip: Path, page: Page, folder: Path) -> tuple[float, float]:
    """Seconds to start, and from the copy to the face."""
    command = [sys.executable, "-m", "panthoot", "up", folder / "inbox", "--data", folder / "data", "--port", "0"]
    started = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as up:
        try:
            link = next(line for line in up.stdout or () if line.startswith("Sign in")).split()[-1]
            ready = time.perf_counter()
            page.goto(link)
            page.get_by_role("status").get_by_text("live").wait_for()
            copied = time.perf_counter()
            shutil.copy(clip, folder / "inbox")
            page.get_by_alt_text("Face").first.evaluate("image => image.decode()", timeout=PATIENCE_MS)
            return ready - started, time.perf_counter() - copied
        finally:
            up.terminate()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("clip", type=Path)
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    runs = []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        for _ in range(arguments.runs):
            with TemporaryDirectory() as folder:
                runs.append(measure(arguments.clip, page, Path(folder)))
    for name, seconds in zip(("start", "copy to face"), zip(*runs, strict=True), strict=True):
        print(f"{name}: median {statistics.median(seconds):.1f} s, longest {max(seconds):.1f} s")


if __name__ == "__main__":
    main()
