"""Decoding a suspect file in a process of its own.

A station that stopped in the middle of a file cannot know whether the file or a power cut did it. This tells.
"""

import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from panthoot_core.media import UnreadableError, open_media

PATIENCE_SECONDS = 600
FRAME_SECONDS = 0.25


def fault_of(path: Path) -> str | None:
    try:
        ended = subprocess.run(
            [*_DECODE, path], timeout=PATIENCE_SECONDS, capture_output=True, check=False, start_new_session=True
        )
    except subprocess.TimeoutExpired:
        return "it hangs the decoder"
    return "it crashes the decoder" if ended.returncode and -ended.returncode not in _FROM_OUTSIDE else None


_DECODE = [sys.executable, "-P", "-m", __name__]
_FROM_OUTSIDE = (2, 9, 15)
"""The signals by which a machine stops its programs."""

if __name__ == "__main__":
    with suppress(UnreadableError), open_media(Path(sys.argv[1]), FRAME_SECONDS) as media:
        for frame in media.frames:
            frame.showing()
