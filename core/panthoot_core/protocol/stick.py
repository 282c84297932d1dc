"""Messages on a USB stick: for each station a folder, with one parcel for HQ and one from it.

A station signs each message of its parcel, so that damage costs only what follows it. Without a key, a checksum
takes the signature's place.
"""

import logging
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from zlib import crc32

import msgpack
from pydantic import TypeAdapter

from panthoot_core.durable import replacing
from panthoot_core.errors import PanthootError
from panthoot_core.protocol.fields import Name
from panthoot_core.protocol.identity import Identity, Sender, goes_by, has_signed, told_apart
from panthoot_core.protocol.messages import MAX_MESSAGE_BYTES

log = logging.getLogger(__name__)

FOLDER = "panthoot"
OUTBOX = "outbox.msgpack"
ANSWERS = "answers.msgpack"

_UNSIGNED = "panthoot parcel 1"
_SIGNED = "panthoot parcel 2"

_DAMAGE = ValueError, TypeError, AttributeError, StopIteration, msgpack.UnpackException


class DamagedParcelError(PanthootError):
    pass


class Signer(NamedTuple):
    name: Name
    sender: Sender


def require_stick(stick: Path) -> None:
    if not stick.is_dir():
        raise PanthootError(f"{stick} is not a folder. Is the stick mounted?")


def folder_on(stick: Path, identity: Identity) -> Path:
    """The one with its last parcel, else that of its name, unless another station of that name came first."""
    require_stick(stick)
    owners = {}
    for parcel in stick.glob(f"{FOLDER}/*/{OUTBOX}"):
        with suppress(DamagedParcelError):
            if signer := signer_of(parcel):
                owners[parcel.parent.name] = signer.sender.key
    is_taken = identity.name.lower() in map(str.lower, owners)  # FAT ignores case
    new = told_apart(identity.name, identity.sender.key) if is_taken else identity.name
    folder = stick / FOLDER / next((name for name, key in owners.items() if key == identity.sender.key), new)
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def write_parcel(path: Path, messages: Iterable[tuple[str, bytes]], identity: Identity | None = None) -> int:
    """Each is a channel and a payload. Gives how many."""
    count = 0
    with replacing(path) as unfinished, unfinished.open("wb") as file:
        file.write(msgpack.packb([_SIGNED, identity.name, identity.sender] if identity else _UNSIGNED))
        for channel, payload in messages:
            seal = identity.sign("message", channel, payload) if identity else _checksum(channel, payload)
            file.write(msgpack.packb([channel, payload, seal]))
            count += 1
        file.write(msgpack.packb(None))
    return count


def signer_of(path: Path) -> Signer | None:
    with path.open("rb") as file:
        return _signer(msgpack.Unpacker(file, max_buffer_size=2 * MAX_MESSAGE_BYTES))


def read_parcel(path: Path) -> Iterator[tuple[str, bytes]]:
    """Up to any damage. What is lost that way gets no receipt, and so travels again."""
    with path.open("rb") as file, suppress(DamagedParcelError, *_DAMAGE):
        signer = _signer(items := msgpack.Unpacker(file, max_buffer_size=2 * MAX_MESSAGE_BYTES))
        for item in items:
            if item is None:
                return
            if not _is_intact(signer, *item):
                break
            yield item[0], item[1]
    log.warning("%s is damaged or was altered, and was read only up to there. The rest comes on the next stick.", path)


def _signer(items: Iterator[object]) -> Signer | None:
    with suppress(*_DAMAGE):
        match next(items):
            case str(version) if version == _UNSIGNED:
                return None
            case [version, *fields] if version == _SIGNED:
                signer = TypeAdapter(Signer).validate_python(fields)
                if goes_by(signer.sender, signer.name):
                    return signer
    raise DamagedParcelError("its parcel is damaged, was altered, or is of a newer panthoot")


def _is_intact(signer: Signer | None, channel: str, payload: bytes, seal: bytes | int) -> bool:
    if signer and isinstance(seal, bytes):
        return has_signed(signer.sender.key, seal, "message", channel, payload)
    return not signer and seal == _checksum(channel, payload)


def _checksum(channel: str, payload: bytes) -> int:
    return crc32(payload, crc32(channel.encode()))
