import os
from pathlib import Path

import pytest
from support.servers import eventually

from panthoot_agent.inbox import scanner
from panthoot_agent.inbox.watcher import EMPTY_SECONDS, Inbox


class Watched:
    def __init__(self, folder, scan_seconds):
        self.now, self.done = 0.0, {}
        self.inbox = Inbox(
            folder, lambda path, seen: self.done.get(Path(path)) == seen, 1, scan_seconds, lambda: self.now
        )

    def after(self, seconds):
        self.now += seconds
        names = []
        for path, signature in self.inbox.complete_files():
            self.done[path] = signature
            names.append(path.name)
        return names


@pytest.fixture
def scanned(tmp_path):
    """Without events, as on a network share."""
    return Watched(tmp_path, scan_seconds=0)


def test_a_file_is_given_once_when_it_has_stopped_growing(tmp_path, scanned):
    for size in range(1, 4):
        (tmp_path / "a.mp4").write_bytes(bytes(size))
        assert scanned.after(2) == []
    assert [scanned.after(0.5), scanned.after(0.5), scanned.after(9), scanned.after(9)] == [[], ["a.mp4"], [], []]


def test_a_file_that_changes_later_is_given_again(tmp_path, scanned):
    for content in (b"one", b"other"):
        (tmp_path / "a.jpg").write_bytes(content)
        assert [scanned.after(1), scanned.after(1)] == [[], ["a.jpg"]]


def test_an_empty_file_is_given_time_to_fill(tmp_path, scanned):
    (tmp_path / "a.jpg").touch()
    assert [scanned.after(0), scanned.after(2), scanned.after(EMPTY_SECONDS)] == [[], [], ["a.jpg"]]


def test_a_camera_does_not_wait_behind_anothers_card(tmp_path, scanned):
    for name in (*(f"card/{number}.jpg" for number in range(6)), "live/a.jpg", "notes.txt", ".hidden"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(b"x")
    assert (scanned.after(0), scanned.inbox.backlog(), scanned.inbox.ignored) == ([], {"card": 6}, 1)
    assert (scanned.after(1)[:3], scanned.inbox.backlog()) == (["0.jpg", "a.jpg", "1.jpg"], {})


def test_a_file_that_vanishes_is_forgotten(tmp_path, scanned):
    (tmp_path / "a.jpg").write_bytes(b"x")
    scanned.after(0)
    (tmp_path / "a.jpg").unlink()
    assert (scanned.after(2), scanned.inbox.waiting) == ([], 0)


def test_a_scan_passes_over_settled_folders_but_misses_nothing_for_long(tmp_path, scanned, monkeypatch):
    for name in ("a", "b"):
        (tmp_path / name).mkdir()
        (tmp_path / name / f"{name}.jpg").write_bytes(b"x")
        os.utime(tmp_path / name, (0, 0))
    assert [scanned.after(0), scanned.after(1), scanned.after(0)] == [[], ["a.jpg", "b.jpg"], []]
    monkeypatch.setattr(scanner, "THOROUGH_SHARE", 1e-12)
    scanned.after(1000)

    (tmp_path / "a" / "a.jpg").write_bytes(b"rewritten")
    (tmp_path / "b" / "c.jpg").write_bytes(b"x")
    assert [scanned.after(1), scanned.after(1)] == [[], ["c.jpg"]]
    assert [scanned.after(1e12), scanned.after(1)] == [[], ["a.jpg"]]


def test_events_find_a_folder_moved_in_and_a_renamed_upload_without_a_scan(tmp_path):
    (inbox := tmp_path / "inbox").mkdir()
    (tmp_path / "card" / "DCIM").mkdir(parents=True)
    (tmp_path / "card" / "DCIM" / "a.jpg").write_bytes(b"x")
    watched = Watched(inbox, scan_seconds=1e9)
    with watched.inbox:
        watched.after(0)
        (tmp_path / "card").rename(inbox / "card")
        (inbox / ".b.jpg.Xy12").write_bytes(b"y")
        (inbox / ".b.jpg.Xy12").rename(inbox / "b.jpg")
        eventually(lambda: watched.after(1) is not None and len(watched.done) == 2)
    assert {path.name for path in watched.done} == {"a.jpg", "b.jpg"}
