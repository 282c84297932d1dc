import hashlib
import http.server
import json
import threading
from functools import partial

import pytest
from support.stand_ins import ultralytics_file
from support.tiny import tiny_bundle
from typer.testing import CliRunner

from panthoot.main import app
from panthoot_core.errors import PanthootError
from panthoot_core.media import read_picture
from panthoot_export import official


@pytest.fixture
def run(tmp_path):
    def invoke(*arguments, **options):
        arguments = [*map(str, arguments), "--data", str(tmp_path / "data")]
        return CliRunner().invoke(app, arguments, catch_exceptions=False, **options)

    invoke("models", "install", tiny_bundle(tmp_path / "tiny").folder)
    return invoke


@pytest.fixture
def host(data, tmp_path, monkeypatch):
    """A server on loopback in place of MegaDetector's host. Gives a function that sets the checksum to expect."""
    photo = read_picture(data / "formats" / "speciesnet" / "bear.jpg")
    file = ultralytics_file(tmp_path / "md_v1000.0.0-sorrel.pt", "yolo11n", 160, photo)
    handler = partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever).start()

        def serve(md5=None):
            url, md5 = (
                f"http://127.0.0.1:{server.server_port}/{file.name}",
                md5 or hashlib.md5(file.read_bytes()).hexdigest(),
            )
            model = official.OFFICIAL["megadetector-sorrel"]._replace(url=url, md5=md5, size=(160, 128))
            monkeypatch.setitem(official.OFFICIAL, "megadetector-sorrel", model)

        yield serve
        server.shutdown()


def detector(run):
    return json.loads(run("models", "show", "--json").stdout.splitlines()[0])


def test_an_official_model_is_fetched_once_its_licence_is_accepted_and_can_be_rolled_back(run, host):
    host()
    declined = run("models", "install", "MegaDetector", input="n\n")
    assert ("AGPL-3.0" in declined.stdout, declined.exit_code, detector(run)["source"]) == (True, 1, "tiny")
    run("models", "install", "megadetector", input="y\n")
    assert detector(run)["bundle"].startswith("tiny+megadetector-sorrel ")
    assert (detector(run)["source"], detector(run)["licence"]) == ("ultralytics' md_v1000.0.0-sorrel.pt", "AGPL-3.0")
    run("models", "rollback")
    assert detector(run)["source"] == "tiny"


def test_a_download_with_another_checksum_is_never_opened(run, host, tmp_path):
    host("0" * 32)
    with pytest.raises(PanthootError, match="checksum is not the one"):
        run("models", "install", "megadetector", "--yes")
    assert list((tmp_path / "data").rglob("*.pt*")) == []


def test_a_file_that_is_brought_is_held_to_the_makers_checksum(run, host, tmp_path):
    install = "models", "install", "megadetector", "--yes", "--file", tmp_path / "md_v1000.0.0-sorrel.pt"
    with pytest.raises(PanthootError, match=r"is not md_v1000\.0\.0-sorrel\.pt: its checksum is not the one"):
        run(*install)
    assert detector(run)["source"] == "tiny"


def test_an_unknown_name_lists_the_known_ones(run):
    with pytest.raises(PanthootError, match="neither a bundle's folder nor one of megadetector, "):
        run("models", "install", "megadetektor")


def test_doctor_fails_when_the_broker_cannot_be_reached(run, mosquitto):
    assert run("doctor").exit_code == 0
    mosquitto.kill()
    result = run("doctor", "--broker", f"mqtt://127.0.0.1:{mosquitto.broker.port}")
    (problem,) = (line for line in result.stdout.splitlines() if line.startswith("PROBLEM"))
    assert (result.exit_code, "cannot be reached" in problem) == (1, True)
