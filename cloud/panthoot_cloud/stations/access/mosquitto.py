"""Mosquitto's own files."""

import getpass
import hashlib
import os
import secrets
import shutil
from base64 import b64encode
from collections.abc import Iterable, Mapping
from pathlib import Path

from panthoot_cloud.stations.access import certificates
from panthoot_core.durable import write_whole
from panthoot_core.protocol.messages import ALERT_CHANNEL, FROM_HQ, FROM_STATIONS
from panthoot_core.protocol.mqtt import ANY_STATION, topic

CONFIG = "mosquitto.conf"

ITERATIONS = 101
"""Mosquitto's own number. These passwords are random, so more would add nothing."""

MAX_PACKET_BYTES = 2_000_000

Account = tuple[str, str]
"""A name, and the hash of its password."""


def hashed(password: str) -> str:
    salt = secrets.token_bytes(12)
    digest = hashlib.pbkdf2_hmac("sha512", password.encode(), salt, ITERATIONS)
    return f"$7${ITERATIONS}${b64encode(salt).decode()}${b64encode(digest).decode()}"


def write_files(folder: Path, port: int, hq: Account, listener: Account, stations: Mapping[str, str]) -> None:
    access = [f"user {hq[0]}", f"topic readwrite {topic(ANY_STATION, '+')}"]
    access += [f"user {listener[0]}", f"topic read {topic(ANY_STATION, ALERT_CHANNEL)}"]
    for name in sorted(stations):
        access += [f"user {name}", *(f"topic write {topic(name, kind.channel)}" for kind in FROM_STATIONS)]
        access += [f"topic read {topic(name, kind.channel)}" for kind in FROM_HQ]
    _write(folder / "acl", access)
    _write(folder / "passwords", (f"{name}:{secret}" for name, secret in (hq, listener, *stations.items())))
    _write(
        folder / CONFIG,
        [
            "# `panthoot hq add-station` writes this file anew.",
            f"user {getpass.getuser()}",
            "allow_anonymous false",
            *_reading("password_file", folder / "passwords"),
            *_reading("acl_file", folder / "acl"),
            f"max_packet_size {MAX_PACKET_BYTES}",
            "max_queued_messages 5000",
            "max_queued_bytes 64000000",
            "retain_available false",
            "persistent_client_expiration 1d",
            "set_tcp_nodelay true",
            f"listener {port}",
            f"certfile {folder / certificates.CERTIFICATE}",
            f"keyfile {folder / certificates.KEY}",
        ],
    )


def _reading(option: str, file: Path) -> list[str]:
    """Mosquitto 2.1 moved each of these options into a plugin, which 2.0 lacks, and 3.0 drops the options."""
    if program := shutil.which("mosquitto", path=os.pathsep.join([*os.get_exec_path(), "/usr/sbin"])):
        prefix, name = Path(program).resolve().parents[1], f"mosquitto_{option}.so"
        if plugins := [*prefix.glob(f"lib*/{name}"), *prefix.glob(f"lib*/*/{name}")]:
            return [f"global_plugin {plugins[0]}", f"plugin_opt_{option} {file}"]
    return [f"{option} {file}"]


def _write(path: Path, lines: Iterable[str]) -> None:
    write_whole(path, "".join(f"{line}\n" for line in lines).encode(), private=True)
