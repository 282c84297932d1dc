"""The MQTT connection that station and HQ each hold, and its topics."""

import logging
import secrets
import ssl
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self
from urllib.parse import urlsplit

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from panthoot_core.errors import PanthootError
from panthoot_core.settings import Settings

log = logging.getLogger(__name__)

ANY_STATION = "+"

CONNECT_SECONDS = 30
"""paho's five are too few for a satellite link."""

KEEPALIVE_SECONDS = 120
"""A ping may have to wait behind a large message."""

RECONNECT_SECONDS = 1, 30
"""The wait doubles from the one to the other."""

MAX_IN_FLIGHT = 100
"""More than a station ever sends at once, so that an alert never waits in paho's queue."""


@dataclass(frozen=True)
class Broker:
    host: str
    port: int
    tls: bool = False
    username: str | None = None
    password: str | None = field(default=None, repr=False)
    authority: Path | None = None
    authority_text: str | None = field(default=None, repr=False)

    @classmethod
    def from_settings(cls, settings: Settings) -> Self:
        url = urlsplit(settings.broker)
        tls = url.scheme == "mqtts"
        password = settings.broker_password.get_secret_value() if settings.broker_password else None
        port = url.port or (8883 if tls else 1883)
        trusted = settings.broker_ca, settings.broker_ca_text
        return cls(str(url.hostname), port, tls, settings.broker_username, password, *trusted)


def topic(station: str, channel: str) -> str:
    return f"panthoot/v1/{station}/{channel}"


class Link:
    """Connects in the background, for ever, and subscribes again each time. Callbacks run on its own thread.

    Sessions are clean: the outbox and HQ's receipts do the remembering, whatever the broker keeps.
    """

    def __init__(
        self,
        broker: Broker,
        client_id: str,
        subscriptions: Sequence[str],
        on_message: Callable[[str, str, bytes], None],
        on_ready: Callable[[], None] = lambda: None,
        on_sent: Callable[[int], None] = lambda _: None,
    ) -> None:
        """`on_message` gets station, channel and payload; `on_sent` gets the number that `publish` returned."""
        self.ready = False
        self.complaint = ""
        """What is wrong with the broker, if anything."""
        self._broker = broker
        self._subscriptions = subscriptions
        self._on_message = on_message
        self._on_ready = on_ready

        # A broker evicts a client when another connects with its id, so no other must be able to guess it.
        client_id = f"{client_id}-{secrets.token_hex(8)}"
        client = self._client = Client(CallbackAPIVersion.VERSION2, client_id, clean_session=True)
        client.max_inflight_messages_set(MAX_IN_FLIGHT)
        client.connect_timeout = CONNECT_SECONDS
        client.reconnect_delay_set(*RECONNECT_SECONDS)
        client.username_pw_set(broker.username, broker.password)
        if broker.tls:
            try:
                client.tls_set_context(
                    ssl.create_default_context(cafile=broker.authority, cadata=broker.authority_text)
                )
            except OSError as error:
                raise PanthootError(
                    f"broker_ca: cannot read a certificate from {broker.authority or 'broker_ca_text'}: {error}"
                ) from error
        client.on_connect = lambda _client, _data, _flags, reason, _properties: self._connected(reason)
        client.on_connect_fail = lambda *_: self._cannot_connect(sys.exception())
        client.on_disconnect = lambda *_: setattr(self, "ready", False)
        client.on_subscribe = lambda _client, _data, _number, reasons, _properties: self._subscribed(reasons)
        client.on_message = lambda _client, _data, message: self._received(message)
        client.on_publish = lambda _client, _data, number, _reason, _properties: on_sent(number)

    def __enter__(self) -> Self:
        self._client.connect_async(self._broker.host, self._broker.port, KEEPALIVE_SECONDS)
        self._client.loop_start()
        return self

    def __exit__(self, *_: object) -> None:
        self._client.disconnect()
        self._client.loop_stop()

    def publish(self, station: str, channel: str, payload: bytes) -> int:
        """Queue a message at QoS 1. paho keeps it, across reconnections, until the broker acknowledges it."""
        return self._client.publish(topic(station, channel), payload, qos=1).mid

    def publish_and_wait(self, station: str, channel: str, payload: bytes) -> bool:
        """Whether the broker took it."""
        if not self.ready:
            return False
        sent = self._client.publish(topic(station, channel), payload, qos=1)
        with suppress(RuntimeError, ValueError):  # the connection has just dropped
            sent.wait_for_publish(5)
            return sent.is_published()
        return False

    def _cannot_connect(self, error: BaseException | None) -> None:
        """paho passes no cause, but calls this while it handles the error."""
        if isinstance(error, ssl.SSLCertVerificationError):
            self._complain(f"has a certificate that is not trusted ({error.verify_message})")
        else:
            self._complain(f"cannot be reached ({getattr(error, 'strerror', None) or error})")

    def _connected(self, reason: ReasonCode) -> None:
        if reason.is_failure:
            self._complain(
                f"refused the connection ({reason}): broker_username or broker_password is wrong, "
                "the station is revoked, or the broker has not reloaded since it was added"
            )
        else:
            self._client.subscribe([(name, 1) for name in self._subscriptions])

    def _subscribed(self, reasons: list[ReasonCode]) -> None:
        if any(reason.is_failure for reason in reasons):
            self._complain(f"does not allow reading {', '.join(self._subscriptions)}; check its access list")
            return
        if self.complaint:
            log.info("Connected to the broker at %s:%d", self._broker.host, self._broker.port)
        self.ready, self.complaint = True, ""
        self._on_ready()

    def _received(self, message: MQTTMessage) -> None:
        try:
            *_, station, channel = message.topic.split("/")
            self._on_message(station, channel, bytes(message.payload))
        except PanthootError as error:
            log.warning("Ignored a message on %s: %s", message.topic, error)
        except Exception:  # it would end paho's thread, and with it the link
            log.exception("Cannot handle a message on %s; without a receipt, it will be sent again", message.topic)

    def _complain(self, complaint: str) -> None:
        if complaint != self.complaint:
            log.warning("The broker at %s:%d %s. Still trying.", self._broker.host, self._broker.port, complaint)
        self.complaint = complaint
