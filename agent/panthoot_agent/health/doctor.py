"""Whether this machine is fit to be a station."""

import os
import queue
import shutil
import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from typing import NamedTuple

from panthoot_core.bundles.manifest import ModelEntry
from panthoot_core.engines.backend import is_gpu_box
from panthoot_core.engines.gpu import library_of
from panthoot_core.engines.parity import parity
from panthoot_core.engines.speed import pictures_a_second
from panthoot_core.errors import PanthootError
from panthoot_core.inference.models import Model, Models
from panthoot_core.inference.selection import Selection
from panthoot_core.media.nvdec import nvdec_works
from panthoot_core.protocol.messages import Ping, Pong
from panthoot_core.protocol.mqtt import Broker, Link, topic
from panthoot_core.settings import Settings

LEAST_FREE_BYTES = 2 * 10**9

EARLIEST_CLOCK = datetime(2027, 1, 1, tzinfo=UTC)
"""This program did not exist before. A box without a battery starts in 1970."""

MAX_CLOCK_SECONDS = 120

ANSWER_SECONDS = 15.0


class Check(NamedTuple):
    name: str
    ok: bool
    finding: str


def examine(settings: Settings) -> Iterator[Check]:
    selection = Selection(settings)
    try:
        models = selection.current()
    except PanthootError as error:
        yield Check("bundle", False, str(error))
    else:
        yield Check("bundle", not selection.problems, " ".join([f"{models.name}.", *selection.problems]))
        yield from (_model(role, model) for role, model in models.by_role.items())
        yield _gpu(settings, models)
    yield _disk(settings)
    broker, offset = _broker(settings)
    yield broker
    yield _clock(offset)


def _gpu(settings: Settings, models: Models) -> Check:
    if problem := models.backend.problem:
        return Check("GPU", False, problem)
    if gpu := models.backend.gpu:
        decoder = "NVDEC" if nvdec_works() else "the CPU"
        return Check("GPU", True, f"{gpu.name}, with {library_of(gpu.trt)}; clips are decoded on {decoder}")
    return Check("GPU", True, f"left alone, as `device` is {settings.device}" if is_gpu_box() else "none installed")


def _model(role: str, model: Model[ModelEntry]) -> Check:
    try:
        engine = model.engine
        found, speed = parity(engine, model.entry), pictures_a_second(engine, model.entry.size)
    except PanthootError as error:
        return Check(role, False, str(error))
    return Check(role, True, f"{engine.device}, {engine.precision}: parity {found:.4f}, {speed:.1f} pictures a second")


def _disk(settings: Settings) -> Check:
    folder = next(each for each in (settings.data, *settings.data.parents) if each.exists())
    if not os.access(folder, os.W_OK):
        return Check("disk", False, f"{folder} cannot be written")
    free = shutil.disk_usage(folder).free
    return Check("disk", free >= LEAST_FREE_BYTES, f"{free / 1e9:.1f} GB free for {settings.data}")


def _broker(settings: Settings) -> tuple[Check, float | None]:
    """Also gives how far this machine's clock is ahead of HQ's."""
    if "broker" not in settings.model_fields_set:
        return Check("broker", True, "none is set; `panthoot up` runs its own"), None
    answers: queue.SimpleQueue[float] = queue.SimpleQueue()

    def ping() -> None:
        link.publish(settings.station, Ping.channel, Ping().encode())

    link = Link(
        Broker.from_settings(settings),
        "panthoot-doctor",
        [topic(settings.station, Pong.channel)],
        lambda _station, _channel, payload: answers.put(time.time() - Pong.decode(payload).clock),
        on_ready=ping,
    )
    deadline = time.monotonic() + ANSWER_SECONDS
    with link:
        while not link.complaint and time.monotonic() < deadline:
            with suppress(queue.Empty):
                offset = answers.get(timeout=0.1)
                return Check("broker", True, f"HQ answers {settings.station} through {settings.broker}"), offset
        silence = "is connected, but HQ does not answer; check HQ and the access list" if link.ready else "is silent"
        return Check("broker", False, f"{settings.broker} {link.complaint or silence}"), None


def _clock(offset: float | None) -> Check:
    now = datetime.now(UTC)
    reading = f"{now:%Y-%m-%d %H:%M} UTC"
    if offset is not None:
        return Check("clock", abs(offset) <= MAX_CLOCK_SECONDS, f"{reading}, {abs(offset):.0f} s from HQ's")
    if now < EARLIEST_CLOCK:
        return Check("clock", False, f"{reading} is in the past")
    return Check("clock", True, f"{reading}; there is no HQ to compare it with")
