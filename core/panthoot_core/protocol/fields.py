"""The kinds of field that findings and messages are made of, each with its limits."""

from typing import Annotated

import msgpack
from pydantic import AfterValidator, BaseModel, Field

MAX_ITEMS = 5000
"""In any one list or map."""


def _storable(text: str) -> str:
    return text.replace("\0", "\ufffd")  # PostgreSQL refuses NUL


def _has_direction(vector: bytes) -> bytes:
    if not any(vector):
        raise ValueError("an embedding cannot be empty or zero")
    return vector


Name = Annotated[str, Field(min_length=1, max_length=255), AfterValidator(_storable)]
Text = Annotated[str, Field(max_length=20_000), AfterValidator(_storable)]
Words = Annotated[str, Field(max_length=255, pattern=r"^[^\x00]*$")]
"""A short text that is refused, not mended, if it holds NUL."""
MediaId = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]
BundleId = MediaId
Count = Annotated[int, Field(ge=0, lt=2**31)]
Bytes = Annotated[int, Field(ge=0, lt=2**63)]
Score = Annotated[float, Field(ge=0, le=1)]
Vector = Annotated[bytes, Field(strict=True, max_length=4096), AfterValidator(_has_direction)]
Jpeg = Annotated[bytes, Field(strict=True, max_length=200_000)]


def packed(fields: object) -> bytes:
    return bytes(msgpack.packb(fields, use_single_float=True))


def unpacked(content: bytes) -> object:
    """msgpack itself refuses nesting past 1,024 levels."""
    return msgpack.unpackb(content, max_array_len=MAX_ITEMS, max_map_len=MAX_ITEMS)


class Part(BaseModel, frozen=True, allow_inf_nan=False):
    pass
