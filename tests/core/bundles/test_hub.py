"""Against a small hub on loopback, which serves runs of bytes as the real one does."""

import hashlib
import re
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from panthoot_core.bundles.hub import download
from panthoot_core.bundles.manifest import FileEntry, HubFile
from panthoot_core.errors import PanthootError

WHOLE = bytes(range(250))
SOURCE = HubFile(repository="timm/tiny", revision="main", filename="model", spans=((10, 20), (100, 130)))
WANTED = WHOLE[10:20] + WHOLE[100:130]
ENTRY = FileEntry(sha256=hashlib.sha256(WANTED).hexdigest(), size=len(WANTED), hub=SOURCE)


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        first, last = map(int, re.findall(r"\d+", self.headers["Range"]))
        self.server.asked.append((first, last))
        self.send_response(503 if first in self.server.failing else 206)
        self.end_headers()
        self.wfile.write(self.server.content[first : last + 1])


@pytest.fixture
def hub(monkeypatch):
    with HTTPServer(("127.0.0.1", 0), Hub) as server:
        server.asked, server.failing, server.content = [], [], WHOLE
        monkeypatch.setattr("huggingface_hub.hf_hub_url", lambda *_, **__: f"http://127.0.0.1:{server.server_port}")
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def test_only_the_wanted_runs_are_fetched_and_a_broken_download_goes_on(hub, tmp_path):
    hub.failing.append(100)
    with pytest.raises(PanthootError, match="503"):
        download(ENTRY, SOURCE, tmp_path / "weights")
    hub.failing.clear()
    download(ENTRY, SOURCE, tmp_path / "weights")
    assert (tmp_path / "weights").read_bytes() == WANTED
    assert hub.asked == [(10, 19), (100, 129), (100, 129)]


def test_a_damaged_download_is_not_kept(hub, tmp_path):
    hub.content = WHOLE[::-1]
    with pytest.raises(PanthootError, match="arrived damaged"):
        download(ENTRY, SOURCE, tmp_path / "weights")
    hub.content = WHOLE
    download(ENTRY, SOURCE, tmp_path / "weights")
    assert (tmp_path / "weights").read_bytes() == WANTED
