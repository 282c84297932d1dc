"""Generated rubbish for a real station and a real HQ, each under a memory cap. `--full` gives 10,000 of each kind."""

import io
import math
import random
import zlib

import msgpack
from support.deployment import Camp
from support.painted import paint, write_clip
from support.samples import animal, ape, column, face_picture, jpeg, media_id, other, report, sure, unsure
from support.servers import eventually

from panthoot_cloud.store.tables import Face, Match, Media
from panthoot_core.protocol.messages import Fetch, Gauges, OriginalPicture, Receipt, StationStatus, message_id
from panthoot_core.protocol.mqtt import Link, topic

CAPPED = ["prlimit", f"--data={2 * 2**30}", "--"]

ODD_VALUES = [
    *(None, True, 0, 1, -1, 2**31 - 1, 2**63 - 1, 2**64 - 1, 1e-40, 1.0, 9.9, -9.9, 1e30, math.inf, math.nan),
    *("", " ", "\0", "=1+1", "<b>", "../../x", "%", "ü" * 255, "x" * 30_000, "chimpanzee", "human", "person"),
    *("0001-01-01T00:00:00", "9999-12-31T23:59:59", "2026-01-01T00:00:00+14:00", media_id(1)),
    *(b"", b"\1", b"\x80" * 8, b"\1" * 4096, [], [[]], [0] * 6000, {}, {"": 1}, msgpack.ExtType(1, b"x")),
]
PAGES = "/ /review /review/groups /species /individuals /survey /stations /stations/repeats /alerts /metrics"


def damaged(content, chance):
    """Mostly near the start, where the headers are."""
    content = bytearray(content)
    for _ in range(chance.choice([1, 1, 2, 5, 30])):
        at, length = int(len(content) * chance.random() ** chance.choice([1, 4])), chance.choice([1, 1, 2, 4, 200])
        patch = chance.choice([chance.randbytes(length), b"\xff" * length, bytes(length), b"\x7f" * length, b""])
        content[at : at + length] = patch
    return bytes(content[: chance.randrange(len(content)) + 1] if content and chance.random() < 0.2 else content)


def with_odd_value(value, chance):
    if isinstance(value, dict | list) and value and chance.random() < 0.93:
        key = chance.choice([*value, *["findings", "tracks"] * 5] if isinstance(value, dict) else range(len(value)))
        key = key if isinstance(value, list) or key in value else next(iter(value))
        value[key] = with_odd_value(value[key], chance)
        return value
    alike = [each for each in ODD_VALUES if type(each) is type(value)]
    return chance.choice(alike if alike and chance.random() < 0.7 else ODD_VALUES)


def bad_message(number, chance):
    """Many stay valid and are merely absurd, which tries all that HQ does with them afterwards."""
    vector = [chance.gauss(0, 1) for _ in range(8)]
    tracks = [ape(vector, (0, 1)), animal(vector, chance.choice([sure("lion"), unsure(lion=0.4)])), other("person")]
    message = chance.choice(
        [
            *[report(number, *chance.sample(tracks, 2), space="face_embedder-8")] * 8,
            face_picture(chance.randrange(number + 1)),
            OriginalPicture(sighting=number, media=media_id(number), jpeg=jpeg()),
            StationStatus(bundle="a", backend="b", problems=("c",), gauges=Gauges(backlog={"d": 9}, free_bytes=1)),
            Fetch(bundle=media_id(1), file="manifest.json", offset=0, length=9),
        ]
    )
    if (draw := chance.random()) < 0.25:
        return message.channel, damaged(message.encode(), chance)
    if draw < 0.255:
        swollen = {"findings": {"tracks": zlib.compress(bytes(20_000_000))}}
        return message.channel, chance.choice([b"\x91" * 100_000, b"\xdd" + b"\xff" * 4, msgpack.packb(swollen)])
    fields = msgpack.unpackb(msgpack.packb(message.model_dump()))
    return message.channel, msgpack.packb(with_odd_value(fields, chance))


def test_hq_answers_every_bad_message_and_goes_on(tmp_path, full, database, database_url):
    chance, answered, due = random.Random(database), set(), set()
    with Camp(tmp_path, database_url) as camp:
        camp.add_station("north")
        camp.start("broker", "hq", through=CAPPED)
        eventually(camp.is_healthy)

        def hear(_station, _channel, payload):
            answered.add(Receipt.decode(payload).message)

        with Link(camp.account("north"), "north", [topic("north", "receipt")], hear) as link:
            eventually(lambda: link.ready)
            good = report(-1, ape([1] * 8), animal([1] * 8, sure("lion")), space="face_embedder-8")
            link.publish("north", "report", good.encode())
            for number in range(10_000 if full else 500):
                link.publish("north", *(sent := bad_message(number, chance)))
                due.update([] if sent[0] in ("status", "fetch") else [message_id(sent[1])])
                eventually(lambda: len(due - answered) < 200)
            eventually(lambda: due <= answered)

        assert camp.web.post("/api/v1/faces/name", json={"faces": [1]}).is_success
        eventually(lambda: len(column(camp.store, Match.face_id)) > len(column(camp.store, Face.id)) / 2)
        for name in ("megadetector", "camtrapr"):
            assert camp.web.post(f"/api/v1/exports/{name}", json={"partial": True}, timeout=90).is_success
        sightings = [f"/sightings/{number}" for number in range(1, 100)]
        assert [page for page in (*PAGES.split(), *sightings) if not camp.web.get(page).is_success] == []
        camp.kill("hq")
        assert "Traceback" not in camp.log("hq")


def test_a_station_reports_every_damaged_file_and_goes_on(camp, full, tmp_path):
    chance, originals = random.Random(1), []
    pictures = [paint(("deer", (0.1 * step, 0.2, 0.3, 0.4)), size=(160, 96)) for step in range(5)]
    for suffix, codec in {"mp4": "h264", "mov": "hevc", "avi": "mjpeg", "asf": "mpeg4", "mkv": "h264"}.items():
        colours = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        originals.append((suffix, write_clip(tmp_path / f"a.{suffix}", pictures, 4, codec, colours).read_bytes()))
    (exif := pictures[0].getexif()).update({274: 6, 306: "2026:01:01 10:00:00"})
    exif.get_ifd(0x8769).update({0x9003: "2026:01:01 10:00:00", 0x927C: bytes(40)})
    for kind in ("jpeg", "jpeg", "jpeg", "png", "tiff", "webp", "bmp"):
        pictures[0].save(content := io.BytesIO(), kind, exif=exif.tobytes())
        originals.append((kind, content.getvalue()))

    ledger, files = camp.add_station("north"), 10_000 if full else 300
    for number in range(files):
        suffix, content = chance.choice(originals)
        (camp.inbox("north") / f"{number}.{suffix}").write_bytes(damaged(content, chance) or b"x")
    camp.start("broker", "hq", "north", through=CAPPED)

    def is_done():
        assert camp.processes["north"].poll() is None, camp.log("north")[-2000:]
        return (now := ledger.counts())["files"] == files and not now["waiting"]

    eventually(is_done, 1500 if full else 120)
    statuses = column(camp.store, Media.status)
    assert (len(statuses), set(statuses)) == (ledger.counts()["media"], {"ok", "partial", "unreadable"})
    assert "Traceback" not in camp.log("north") + camp.log("hq")
