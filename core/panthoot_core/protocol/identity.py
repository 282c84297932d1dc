"""A station is known by a key that it makes for itself. Its name is only what people call it."""

from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Annotated, NamedTuple

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from pydantic import Field

from panthoot_core.protocol.fields import Count, Name, packed

KEY_BYTES = 32

Key = Annotated[bytes, Field(strict=True, min_length=KEY_BYTES, max_length=KEY_BYTES)]


class Sender(NamedTuple):
    """A station's signed word that it goes by a name."""

    key: Key
    signature: Annotated[bytes, Field(strict=True, max_length=64)]
    renames: Count
    """How often it has changed its name, which tells its latest from an earlier one."""
    formerly: Name | None
    """Its name before it had a key, if it ran then."""


@dataclass(frozen=True)
class Identity:
    name: str
    secret: bytes = field(repr=False)
    renames: int = 0
    formerly: str | None = None

    @cached_property
    def sender(self) -> Sender:
        signature = self.sign("name", self.name, self.renames, self.formerly)
        return Sender(self._private.public_key().public_bytes_raw(), signature, self.renames, self.formerly)

    def sign(self, *parts: object) -> bytes:
        return self._private.sign(packed(parts))

    @cached_property
    def _private(self) -> Ed25519PrivateKey:
        return Ed25519PrivateKey.from_private_bytes(self.secret)


def has_signed(key: bytes, signature: bytes, *parts: object) -> bool:
    with suppress(InvalidSignature):
        Ed25519PublicKey.from_public_bytes(key).verify(signature, packed(parts))
        return True
    return False


@lru_cache(1024)
def goes_by(sender: Sender, name: str) -> bool:
    return has_signed(sender.key, sender.signature, "name", name, sender.renames, sender.formerly)


def told_apart(name: str, key: bytes) -> str:
    """For the second station of a name. It is a valid name too."""
    return f"{name[:57]}-{key.hex()[:6]}"
