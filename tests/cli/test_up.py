"""The whole path as a user meets it: a clip is copied into a folder, and a browser shows its chimpanzee."""

import json
import shutil
import signal
import subprocess
import sys

import pytest
from playwright.sync_api import expect
from support.servers import eventually, free_port

PATIENCE = 240_000
PANTHOOT = [sys.executable, "-m", "panthoot"]


@pytest.fixture
def start(bundle, tmp_path):
    """Starts a command, and afterwards checks that it stops cleanly."""
    processes = []

    def started(*arguments):
        command = [*PANTHOOT, *arguments, "--data", tmp_path / "data"]
        processes.append(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
        return processes[-1]

    yield started
    for process in processes:
        process.send_signal(signal.SIGINT)
    for process in processes:
        process.communicate(timeout=60)
        assert process.returncode == 0


def sign_in_link(process):
    return next(line for line in process.stdout if line.startswith("Sign in")).split()[-1]


def status(part, tmp_path):
    return json.loads(subprocess.check_output([*PANTHOOT, part, "status", "--json", "--data", tmp_path / "data"]))


def test_a_copied_clip_appears_on_the_open_page_with_its_face(start, page, data, tmp_path):
    page.goto(sign_in_link(start("up", tmp_path / "inbox", "--port", "0")))
    expect(page.get_by_role("status")).to_have_text("live", timeout=PATIENCE)
    expect(page.get_by_text("Nothing has arrived yet")).to_be_visible()
    page.evaluate("window.notReloaded = true")

    (tmp_path / "inbox" / "ridge").mkdir()
    shutil.copy(data / "clips" / "forest-chimps.mp4", tmp_path / "inbox" / "ridge")
    card = page.locator("article", has=page.get_by_alt_text("Face")).filter(has_text="chimpanzee").first
    expect(card).to_contain_text("Not in the catalogue", timeout=PATIENCE)
    expect(card).to_contain_text("ridge/forest-chimps.mp4")
    eventually(lambda: card.get_by_alt_text("Face").first.evaluate("image => image.naturalWidth") >= 48)
    assert page.evaluate("window.notReloaded")
    assert status("hq", tmp_path)["media"] == 1


def test_a_station_and_hq_run_apart_through_mosquitto(start, mosquitto, data, tmp_path):
    broker = f"mqtt://127.0.0.1:{mosquitto.broker.port}"
    (tmp_path / "inbox").mkdir()
    shutil.copy(data / "formats" / "speciesnet" / "bear.jpg", tmp_path / "inbox")
    start("agent", "run", tmp_path / "inbox", "--broker", broker)
    assert f":{(port := free_port())}/" in sign_in_link(start("hq", "serve", "--broker", broker, "--port", str(port)))
    eventually(lambda: status("hq", tmp_path)["sightings"])
    eventually(lambda: status("agent", tmp_path)["waiting"] == 0)
