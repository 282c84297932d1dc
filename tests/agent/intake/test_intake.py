import os
import sqlite3
from contextlib import closing
from pathlib import PurePath

import numpy as np
import pytest
from support.painted import paint, painted_models, write_clip
from support.samples import ape, media_id, report, taxon

from panthoot_agent.analysis import Analysis, analyse
from panthoot_agent.inbox.cameras import camera_of
from panthoot_agent.inbox.scanner import Signature
from panthoot_agent.intake import MAX_FAILURES, Intake
from panthoot_agent.intake.reports import messages_for
from panthoot_agent.ledger import Ledger
from panthoot_core.errors import PanthootError
from panthoot_core.protocol.findings import MAX_TRACKS, Observation
from panthoot_core.protocol.messages import PictureRequest, Receipt, Report
from panthoot_core.species.taxonomy import Guess
from panthoot_core.vision.boxes import Box
from panthoot_core.vision.vectors import pack

APE = paint(("ape", (0.3, 0.1, 0.35, 0.85)), ("face", (0.42, 0.13, 0.1, 0.2)))


@pytest.fixture
def ledger(tmp_path):
    with Ledger(tmp_path / "station.db") as opened:
        yield opened


@pytest.fixture
def take(tmp_path, ledger):
    def take_file(name, analyser=lambda path: analyse(path, painted_models())):
        Intake(tmp_path, ledger, analyser, "painted 1").take(tmp_path / name, Signature.of(tmp_path / name))

    return take_file


def reports(ledger):
    return [Report.decode(each.payload) for each in ledger.outbox.next_messages(100) if each.channel == "report"]


def test_the_same_bytes_count_once_wherever_they_are_filed(tmp_path, ledger, take):
    for name in ("a.png", "b.png"):
        APE.save(tmp_path / name)
        take(name)
    assert [each.path for each in reports(ledger)] == ["a.png"]
    assert ledger.has_file(tmp_path / "b.png", Signature.of(tmp_path / "b.png"))


def test_new_bytes_under_an_old_name_are_new_media(tmp_path, ledger, take):
    for picture in (APE, paint()):
        picture.save(tmp_path / "a.png")
        take("a.png")
    assert [each.replaces for each in reports(ledger)] == [None, None]


def test_a_stalled_copy_is_replaced_once_it_is_whole(tmp_path, ledger, take):
    whole = write_clip(tmp_path / "a.avi", [APE] * 12, codec="mjpeg", pixel_format="yuvj420p").read_bytes()
    os.truncate(tmp_path / "a.avi", len(whole) // 2)
    take("a.avi")
    (partial,) = reports(ledger)
    (tmp_path / "a.avi").write_bytes(whole)
    take("a.avi")
    (final,) = reports(ledger)
    assert (partial.findings.status, final.findings.status, final.replaces) == ("partial", "ok", partial.media)


def test_a_file_that_keeps_crashing_the_analysis_is_set_aside(tmp_path, ledger, take):
    APE.save(tmp_path / "a.png")
    for _ in range(MAX_FAILURES - 1):
        take("a.png", lambda _: 1 / 0)
        assert reports(ledger) == []
    take("a.png", lambda _: 1 / 0)
    assert "set aside" in reports(ledger)[0].findings.error


def test_a_name_that_is_not_utf8_is_reported_with_escapes(tmp_path, ledger, take):
    APE.save(tmp_path / (name := os.fsdecode(b"for\xeat #1+.png")))
    take(name)
    assert reports(ledger)[0].path == r"for\xeat #1+.png"


def test_people_go_first_and_pictures_last(tmp_path, ledger, take):
    for name, picture in {"a.png": APE, "b.png": paint(("person", (0.1, 0.1, 0.2, 0.7)))}.items():
        picture.save(tmp_path / name)
        take(name)
    assert [each.path for each in reports(ledger)] == ["b.png", "a.png"]
    assert [each.channel for each in ledger.outbox.next_messages(100)] == ["report"] * 2 + ["picture"] * 3


def test_a_delivered_face_picture_can_be_asked_for_again(tmp_path, ledger, take):
    APE.save(tmp_path / "a.png")
    take("a.png")
    (sent,), (_, face, _) = reports(ledger), ledger.outbox.next_messages(100)
    for message in ledger.outbox.next_messages(100):
        ledger.outbox.settle([Receipt(message=message.id)])
    assert ledger.outbox.next_messages(100) == []
    ledger.outbox.send_faces_again(PictureRequest(media=(sent.media,)))
    assert ledger.outbox.next_messages(100) == [face]


def test_a_newer_versions_database_is_left_alone(tmp_path):
    with closing(sqlite3.connect(tmp_path / "newer.db")) as database:
        database.execute("PRAGMA user_version = 99")
    with pytest.raises(PanthootError, match="newer panthoot"):
        Ledger(tmp_path / "newer.db")


@pytest.mark.parametrize(
    ("path", "camera"),
    [
        ("ridge/DCIM/a.jpg", "ridge"),
        ("20250303/a.jpg", "20250303"),
        ("a.jpg", None),
        ("DCIM/a.jpg", None),
        ("100MEDIA/a.jpg", None),
    ],
)
def test_the_first_folder_names_the_camera(path, camera):
    assert camera_of(PurePath(path)) == camera


def encoded(*tracks):
    findings = report(1, *tracks, space="0123456789abcdef").findings
    return messages_for(Analysis(findings), media_id(1), PurePath("ridge/DCIM/100MEDIA/IMG_0001.MP4"))[0].encode()


def full_ape(seed, times):
    """With the starter's sizes of vector, and nothing in it that would compress better than in the field."""
    random = np.random.default_rng(seed)
    track = ape(random.normal(size=1024), times)
    paths = [tuple(Observation(t, Box(*random.random(4)), random.random()) for t in times) for _ in range(2)]
    names = ("chimpanzee", "gorilla", "lion", "mandrill", "roe deer")
    fields = {
        "boxes": paths[0],
        "face_tracks": (track.face_tracks[0].model_copy(update={"boxes": paths[1]}),),
        "species_vector": pack(random.normal(size=512)),
        "top_five": tuple(Guess(taxon(name), random.random()) for name in names),
    }
    return track.model_copy(update=fields)


def test_a_blank_and_an_ape_of_a_long_clip_stay_within_their_bytes():
    payload = encoded(full_ape(0, [1.04 * t for t in range(600)]))
    (track,) = Report.decode(payload).findings.tracks
    assert len(encoded()) <= 400
    assert len(payload) <= 2500
    assert (track.boxes[0].t, track.boxes[-1].t) == pytest.approx((0, 1.04 * 599))


def test_two_faces_that_shared_one_frame_still_do_after_thinning():
    tracks = Report.decode(encoded(full_ape(0, range(100)), full_ape(1, [0.5, 37, 200]))).findings.tracks
    assert set.intersection(*({box.t for box in track.face_tracks[0].boxes} for track in tracks)) == {37}


def test_the_busiest_clip_still_fits_in_one_message():
    tracks = [full_ape(seed, range(seed, seed + 20)) for seed in range(MAX_TRACKS // 2)]
    assert len(Report.decode(encoded(*tracks)).findings.tracks) == MAX_TRACKS // 2
