"""Messages on a USB stick: for each station a folder, with one parcel for HQ and one from it."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from zlib import crc32

import msgpack

from panthoot_core.durable import move_into_place
from panthoot_core.errors import PanthootError
from panthoot_core.messages import MAX_MESSAGE_BYTES

log = logging.getLogger(__name__)

FOLDER = "panthoot"
OUTBOX = "outbox.msgpack"
ANSWERS = "answers.msgpack"

_VERSION = "panthoot parcel 1"


def folder_on(stick: Path, station: str) -> Path:
    if not stick.is_dir():
        raise PanthootError(f"{stick} is not a folder. Is the stick mounted?")
    (folder := stick / FOLDER / station).mkdir(parents=True, exist_ok=True)
    return folder


def write_parcel(path: Path, messages: Iterable[tuple[str, bytes]]) -> int:
    """Each is a channel and a payload. Gives how many."""
    count, unfinished = 0, path.with_name(f".{path.name}")
    try:
        with unfinished.open("wb") as file:
            file.write(msgpack.packb(_VERSION))
            for channel, payload in messages:
                file.write(msgpack.packb([channel, payload, crc32(payload, crc32(channel.encode()))]))
                count += 1
            file.write(msgpack.packb(None))
        move_into_place(unfinished, path)
    finally:
        unfinished.unlink(missing_ok=True)
    return count


def read_parcel(path: Path) -> Iterator[tuple[str, bytes]]:
    """Up to any damage. What is lost that way gets no receipt, and so travels again."""
    with path.open("rb") as file:
        items = msgpack.Unpacker(file, max_buffer_size=2 * MAX_MESSAGE_BYTES)
        if file.read(len(start := msgpack.packb(_VERSION))) != start:
            log.warning("%s is damaged, or of a newer panthoot, and was not read", path)
            return
        with suppress(ValueError, TypeError, AttributeError, msgpack.UnpackException):
            for item in items:
                if item is None:
                    return
                channel, payload, checksum = item
                if checksum != crc32(payload, crc32(channel.encode())):
                    break
                yield channel, payload
    log.warning("%s is damaged, and was read only in part. The rest will be on the next stick.", path)
