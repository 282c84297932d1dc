"""The broker that `panthoot up` embeds: amqtt on loopback, with a password that lasts for one run."""

import asyncio
import hmac
import logging
import secrets
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import amqtt.broker
from amqtt.adapters import StreamReaderAdapter, StreamWriterAdapter
from amqtt.plugins.base import BaseAuthPlugin

from panthoot_core.protocol.mqtt import Broker

LOOPBACK = "127.0.0.1"


class OnePassword(BaseAuthPlugin):  # type: ignore[misc]
    async def authenticate(self, *, session: Any) -> bool:  # noqa: ANN401
        return hmac.compare_digest((session.password or "").encode(), self.config.password.encode())

    @dataclass
    class Config:
        password: str


@contextmanager
def embedded_broker() -> Iterator[Broker]:
    for name in ("amqtt", "transitions"):
        logging.getLogger(name).setLevel(logging.CRITICAL)  # they log every ordinary disconnection as a fault
    password, stop = secrets.token_urlsafe(), threading.Event()
    with socket.create_server((LOOPBACK, 0)) as listener:
        address = Broker(LOOPBACK, listener.getsockname()[1], username="panthoot", password=password)
        thread = threading.Thread(target=asyncio.run, args=[_serve(listener, password, stop)], daemon=True)
        thread.start()
        try:
            yield address
        finally:
            stop.set()
            thread.join(timeout=5)


async def _serve(listener: socket.socket, password: str, stop: threading.Event) -> None:
    """The socket is our own, so that its port is free and known before amqtt starts."""
    plugins = {f"{__name__}.OnePassword": {"password": password}}
    broker = amqtt.broker.Broker({"listeners": {"default": {"type": "external"}}, "plugins": plugins})
    await broker.start()

    async def connected(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        await broker.external_connected(StreamReaderAdapter(reader), StreamWriterAdapter(writer), "default")

    server = await asyncio.start_server(connected, sock=listener)
    while not stop.is_set():
        await asyncio.sleep(0.2)
    server.close()
    await broker.shutdown()
