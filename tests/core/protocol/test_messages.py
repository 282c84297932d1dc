import zlib
from contextlib import suppress

import msgpack
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.samples import ape, other, report

from panthoot_core.protocol.findings import MAX_INFLATED_BYTES
from panthoot_core.protocol.messages import MAX_MESSAGE_BYTES, BadMessageError, Report
from panthoot_core.vision import vectors

SAMPLE = report(1, ape([1, 2, 3], times=(0.0, 1.5)), other("person", "person"))


def test_a_report_survives_the_wire():
    assert Report.decode(SAMPLE.encode()) == SAMPLE


def test_fields_of_a_later_version_are_ignored():
    assert Report.decode(msgpack.packb(SAMPLE.model_dump() | {"moon": "full"})) == SAMPLE


@given(st.integers(0, len(SAMPLE.encode()) - 1), st.binary(max_size=4))
def test_a_damaged_report_is_refused_or_is_still_a_valid_one(place, damage):
    payload = SAMPLE.encode()
    with suppress(BadMessageError):
        decoded = Report.decode(payload[:place] + damage + payload[place + 1 :])
        assert Report.decode(decoded.encode()).media == decoded.media


@pytest.mark.parametrize(
    ("payload", "cause"),
    [(b"\xc1", "not msgpack"), (msgpack.packb({"media": "x"}), "media"), (bytes(MAX_MESSAGE_BYTES + 1), "limit")],
    ids=["garbage", "fields", "size"],
)
def test_a_refusal_names_its_cause(payload, cause):
    with pytest.raises(BadMessageError, match=cause):
        Report.decode(payload)


def test_tracks_that_inflate_without_end_are_refused():
    fields = SAMPLE.model_dump()
    fields["findings"]["tracks"] = zlib.compress(bytes(10 * MAX_INFLATED_BYTES))
    with pytest.raises(BadMessageError, match="inflates to over"):
        Report.decode(msgpack.packb(fields))


def test_embeddings_must_name_their_space():
    with pytest.raises(ValueError, match="space"):
        report(1, ape([1, 0]), space=None)


@pytest.mark.parametrize("values", [[0, 0], [1, np.nan], [1, np.inf]])
def test_an_embedding_without_a_direction_is_never_sent(values):
    with pytest.raises(ValueError, match="finite and not zero"):
        vectors.pack(np.array(values, np.float32))
