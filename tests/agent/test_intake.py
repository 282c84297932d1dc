import os
import sqlite3
from contextlib import closing
from pathlib import PurePath

import numpy as np
import pytest
from painted import paint, painted_models, write_clip
from samples import ape, media_id, report, sure

from panthoot_agent.analysis import Analysis, analyse
from panthoot_agent.inbox import Signature
from panthoot_agent.intake import MAX_ATTEMPTS, Intake
from panthoot_agent.ledger import Ledger
from panthoot_agent.reports import camera_of, messages_for
from panthoot_core.errors import PanthootError
from panthoot_core.messages import MAX_BOXES, MAX_TRACKS, PictureRequest, Report

APE = paint(("ape", (0.3, 0.1, 0.35, 0.85)), ("face", (0.42, 0.13, 0.1, 0.2)))


@pytest.fixture
def ledger(tmp_path):
    with Ledger(tmp_path / "station.db") as opened:
        yield opened


@pytest.fixture
def take(tmp_path, ledger):
    def take_file(name, analyser=lambda path: analyse(path, painted_models(), 1.0)):
        Intake(tmp_path, ledger, analyser, "painted 1").take(tmp_path / name, Signature.of(tmp_path / name))

    return take_file


def reports(ledger):
    return [Report.decode(each.payload) for each in ledger.next_messages(100) if each.channel == "report"]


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
    for _ in range(MAX_ATTEMPTS):
        take("a.png", lambda _: 1 / 0)
        assert reports(ledger) == []
    take("a.png")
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
    assert [each.channel for each in ledger.next_messages(100)] == ["report"] * 2 + ["picture"] * 3


def test_a_delivered_face_picture_can_be_asked_for_again(tmp_path, ledger, take):
    APE.save(tmp_path / "a.png")
    take("a.png")
    (sent,), (_, face, _) = reports(ledger), ledger.next_messages(100)
    for message in ledger.next_messages(100):
        ledger.settle(message.id, None)
    assert ledger.next_messages(100) == []
    ledger.send_again(PictureRequest(media=(sent.media,)))
    assert ledger.next_messages(100) == [face]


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


def test_a_very_long_track_is_thinned_to_fit_a_message():
    findings = report(1, ape([1, 0], times=[float(t) for t in range(MAX_BOXES)])).findings
    (message,) = messages_for(Analysis(findings), media_id(1), PurePath("a.mp4"))
    (track,) = Report.decode(message.encode()).findings.tracks
    assert len(track.boxes) + len(track.face_tracks[0].boxes) <= MAX_BOXES
    assert (track.boxes[0].t, track.boxes[-1].t) == (0, MAX_BOXES - 1)


def test_the_busiest_clip_still_fits_in_one_message():
    track = ape(np.ones(1024))
    face = track.face_tracks[0].model_copy(update={"crops": track.face_tracks[0].crops * 3})
    labelled = {"species_vector": b"\1" * 768, "top_five": tuple(sure("lion").top_five * 5), "face_tracks": (face,)}
    findings = report(1, *[track.model_copy(update=labelled)] * (MAX_TRACKS // 2)).findings
    (message,) = messages_for(Analysis(findings), "0" * 64, PurePath("a.mp4"))
    assert len(Report.decode(message.encode()).findings.tracks) == MAX_TRACKS // 2
