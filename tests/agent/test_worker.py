"""What a station does for itself when nobody can come."""

import json
import os
import socket
import sys
import threading
import urllib.request
from datetime import date
from functools import partial
from urllib.error import HTTPError

import pytest
from support.painted import paint, painted_models, painted_selection, write_clip
from support.servers import eventually, free_port, running

from panthoot_agent import worker
from panthoot_agent.analysis import SamplingRate, analyse
from panthoot_agent.health import disk
from panthoot_agent.inbox.content import content_hash
from panthoot_agent.inbox.scanner import Signature
from panthoot_agent.inbox.watcher import Inbox
from panthoot_agent.intake import Intake, archive, decoder_check
from panthoot_agent.ledger import LEDGER_FILE, Ledger
from panthoot_agent.ledger.outbox import Priority
from panthoot_agent.link.rate_limits import DailyBudget
from panthoot_agent.station import run_station
from panthoot_core.protocol.messages import Receipt, Report
from panthoot_core.runtime import supervision
from panthoot_core.settings import Settings

DEER = paint(("deer", (0.3, 0.2, 0.3, 0.4)))


@pytest.fixture
def inbox(tmp_path):
    (tmp_path / "inbox" / "ridge").mkdir(parents=True)
    return tmp_path / "inbox"


@pytest.fixture
def ledger(tmp_path):
    with Ledger(tmp_path / LEDGER_FILE) as opened:
        yield opened


def take(ledger, inbox, path):
    Intake(inbox, ledger, partial(analyse, models=painted_models()), "painted 1").take(path, Signature.of(path))


def confirm_all(ledger):
    ledger.outbox.settle([Receipt(message=each.id) for each in ledger.outbox.all_waiting()])


@pytest.mark.parametrize(
    ("decoder", "outcome"),
    [
        (None, None),
        ("import os; os.abort()", "set aside: it crashes the decoder"),
        ("import time; time.sleep(600)", "set aside: it hangs the decoder"),
    ],
)
def test_after_a_stop_in_mid_file_a_trial_tells_a_power_cut_from_a_deadly_file(
    inbox, ledger, monkeypatch, decoder, outcome
):
    if decoder:
        monkeypatch.setattr(decoder_check, "_DECODE", [sys.executable, "-c", decoder])
        monkeypatch.setattr(decoder_check, "PATIENCE_SECONDS", 0.5 if "sleep" in decoder else 600)
    path = write_clip(inbox / "a.mp4", [DEER] * 4)
    ledger.count_attempt(content_hash(path, path.stat().st_size))
    take(ledger, inbox, path)
    assert Report.decode(next(ledger.outbox.all_waiting()).payload).findings.error == outcome


def test_a_hung_analysis_is_noticed(inbox, ledger, monkeypatch):
    settings, released = Settings(data=inbox.parent), threading.Event()
    monkeypatch.setattr(worker, "HANG_SECONDS", 0.05)
    monkeypatch.setattr(worker, "analyse", lambda *given, **named: released.wait() and analyse(*given, **named))
    with Inbox(inbox, ledger.has_file, 0, 0.1) as watched:
        working = worker.Worker(settings, painted_selection(settings), watched, ledger, lambda: None)
        with running(working.run):
            assert not working.has_hung()
            DEER.save(inbox / "a.png")
            eventually(working.has_hung)
            released.set()
            eventually(lambda: ledger.counts()["files"] and not working.has_hung())


def test_systemd_hears_a_beat_until_the_work_hangs_and_the_program_starts_again(tmp_path, monkeypatch):
    hung, started = threading.Event(), []
    monkeypatch.setattr(supervision, "BEAT_SECONDS", 0.01)
    monkeypatch.setattr(os, "execv", lambda _, arguments: started.append(arguments))
    monkeypatch.setenv("NOTIFY_SOCKET", f"@panthoot-test-{os.getpid()}")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(f"\0panthoot-test-{os.getpid()}")
        with running(partial(supervision.supervise, hung.is_set)):
            assert [systemd.recv(99), systemd.recv(99), started] == [b"READY=1", b"WATCHDOG=1", []]
            hung.set()
            eventually(lambda: systemd.recv(99) and started)
            systemd.close()
    assert started[0] == [sys.executable, *sys.orig_argv[1:]]


def test_a_full_disk_pauses_intake_shows_in_the_health_check_and_passes(inbox, ledger, mosquitto, monkeypatch):
    def get(path):
        try:
            with urllib.request.urlopen(f"http://127.0.0.1:{port}/{path}") as answer:
                return answer.status, answer.read().decode()
        except HTTPError as answer:
            return answer.code, answer.read().decode()
        except OSError:
            return None, ""

    settings = Settings(data=inbox.parent, settle_seconds=0, monitor_port=(port := free_port()))
    monkeypatch.setattr(worker, "FULL_SECONDS", 0.1)
    monkeypatch.setattr(disk, "RESERVE_BYTES", 2**62)
    DEER.save(inbox / "a.png")
    with running(partial(run_station, inbox, settings, painted_selection(settings), mosquitto.broker)):
        eventually(lambda: get("health") == (503, json.dumps({"ok": False, "problems": [worker.DISK_FULL]})))
        assert ledger.counts()["files"] == 0
        monkeypatch.setattr(disk, "RESERVE_BYTES", 1)
        eventually(lambda: "panthoot_station_files 1.0" in get("metrics")[1])
        assert get("health")[0] == 200
        mosquitto.kill()
        eventually(lambda: "The broker cannot be reached" in get("health")[1])


def test_the_days_left_follow_the_last_months_rate():
    taken = {date(2026, 1, 1): 600, date(2026, 1, 9): 400}
    assert [disk.days_left(2000, days, date(2026, 1, 10)) for days in (taken, {})] == [20, None]


def test_a_long_clip_is_analysed_up_to_the_limit_and_says_so(inbox):
    pace = SamplingRate.of(Settings(longest_clip_minutes=0.05))
    findings = analyse(write_clip(inbox / "a.mp4", [DEER] * 40), painted_models(), pace).findings
    assert (findings.status, findings.duration, len(findings.tracks)) == ("partial", 3, 1)
    assert "longest_clip_minutes" in findings.error


def test_the_budget_holds_back_pictures_then_reports_and_never_alerts():
    budget, monday = DailyBudget(0.001, date(2026, 1, 5), spent=700), date(2026, 1, 5)
    order = [Priority.PICTURE, Priority.REPORT, Priority.REPORT, Priority.ALERT]
    assert [budget.spend(200, priority, monday) for priority in order] == [False, True, False, True]
    assert budget.spend(5000, Priority.PICTURE, date(2026, 1, 6))


def test_only_whole_files_that_hq_has_are_archived_and_none_overwrites_another(inbox, ledger, tmp_path, monkeypatch):
    monkeypatch.setattr(archive, "REST_SECONDS", 0)
    monkeypatch.setattr(archive, "PAUSE_SECONDS", 0)
    moving, path, cards = archive.Archive(inbox, tmp_path / "archive", ledger), inbox / "ridge" / "a.png", set()
    (inbox / "bad.png").write_text("no picture")
    take(ledger, inbox, inbox / "bad.png")
    for picture in (DEER, paint()):
        picture.save(path)
        cards.add(path.read_bytes())
        take(ledger, inbox, path)
        moving.move_some()
        assert path.exists()
        confirm_all(ledger)
        if len(cards) == 1:
            moving.move_some()
            assert path.exists()
            assert "cannot take them" in moving.problem
            (tmp_path / "archive").mkdir()
        moving.move_some()
        assert (path.exists(), moving.problem) == (False, None)
    assert {each.read_bytes() for each in (tmp_path / "archive").rglob("*.png")} == cards
    assert (inbox / "bad.png").exists()
