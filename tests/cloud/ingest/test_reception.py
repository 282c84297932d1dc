import io

import pytest
from PIL import Image
from support.samples import ape, column, face_picture, jpeg, other, report

from panthoot_cloud.ingest.reception import REFUSALS_KEPT, Envelope, receive
from panthoot_cloud.stations.access import Access
from panthoot_cloud.store.tables import Media, Refusal, Station
from panthoot_core.protocol.messages import MAX_MESSAGE_BYTES, message_id


def envelope(message, station="north"):
    return Envelope(station, message.channel, message.encode())


def picture(content):
    return envelope(face_picture(1, content=content))


def saved(size, kind):
    Image.new("RGB", size).save(content := io.BytesIO(), kind)
    return content.getvalue()


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (Envelope("north", "report", b"\x91" * 5000), "not msgpack"),
        (Envelope("north", "report", bytes(MAX_MESSAGE_BYTES + 1)), "over the limit"),
        (Envelope("north", "receipt", b""), "stores nothing"),
        (envelope(report(5, ape([1, 0, 0]))), "have 2 values"),
        (picture(jpeg()[:-200]), "not a whole JPEG"),
        (picture(saved((9, 9), "PNG")), "not a whole JPEG"),
        (picture(saved((2000, 9), "JPEG")), "1024 pixels at most"),
    ],
    ids=range(7),
)
def test_a_bad_message_is_set_aside_and_answered_and_its_neighbours_are_stored(any_store, bad, cause):
    envelopes = [envelope(report(1, ape([1, 0]))), bad, envelope(report(2, other()))]
    receipts = [receipt for _, receipt in receive(any_store, envelopes)]
    assert [each.message for each in receipts] == [message_id(each.payload) for each in envelopes]
    assert [bool(each.refusal) for each in receipts] == [False, True, False]
    assert cause in receipts[1].refusal
    assert (len(column(any_store, Media.id)), column(any_store, Station.refused)) == (2, [1])


def test_all_refusals_are_counted_and_the_latest_kept(store):
    receive(store, [Envelope("north", "report", bytes([0xC1, number])) for number in range(150)])
    assert (column(store, Station.refused), len(column(store, Refusal.id))) == ([150], REFUSALS_KEPT)


def test_a_revoked_station_gets_no_answer_whatever_the_broker_lets_through(store, tmp_path):
    receive(store, [envelope(report(1, other()))])
    Access(store, tmp_path).revoke("north")
    answers = receive(store, [envelope(report(2, other())), envelope(report(3, other()), "south")])
    assert [station for station, _ in answers] == ["south"]
    assert sorted(column(store, Media.station)) == ["north", "south"]
