"""Who gets in at the broker that `hq add-station` sets up, and what a whole deployment connects to."""

import os
import re
import shutil
import signal
import subprocess
from contextlib import ExitStack

import httpx
from support.deployment import PANTHOOT, Camp
from support.painted import write_clip
from support.samples import column, other, report
from support.servers import eventually, require

from panthoot_cloud.store.tables import Media
from panthoot_core.media import read_picture
from panthoot_core.protocol.messages import Ping
from panthoot_core.protocol.mqtt import Link, topic


def test_a_station_can_neither_speak_as_another_nor_read_it_and_a_revoked_one_is_refused(camp):
    for name in ("north", "south"):
        camp.add_station(name)
    camp.start("broker", "hq")
    eventually(camp.is_healthy)
    heard = {"north": [], "south": [], "alerts": []}
    with ExitStack() as stack:

        def connect(name, **changes):
            def hear(station, channel, _):
                heard[name].append((station, channel))

            return stack.enter_context(Link(camp.account(name, **changes), name, [topic("+", "+")], hear))

        north, south, listener = links = [connect(name) for name in heard]
        eventually(lambda: all(link.ready for link in links))
        for number, link in enumerate((south, listener)):
            link.publish_and_wait("north", "report", report(number, other()).encode())
            link.publish_and_wait("north", "receipt", b"forged")
        south.publish_and_wait("south", "alert", b"forged")
        north.publish("north", "report", report(2, other()).encode())
        eventually(lambda: ("north", "receipt") in heard["north"])
        south.publish("south", "ping", Ping().encode())
        eventually(lambda: ("south", "pong") in heard["south"])
        assert column(camp.store, Media.path) == ["ridge/2.mp4"]
        assert heard["north"].count(("north", "receipt")) == 1
        assert ({station for station, _ in heard["south"]}, heard["alerts"]) == ({"south"}, [])

        camp.hq("revoke-station", "north")
        wrong = [connect("south", password="guess"), connect("south", username=None, password=None)]
        eventually(lambda: all("refused the connection" in link.complaint for link in (north, *wrong)))
        trusting_others = connect("south", authority_text=None)
        eventually(lambda: "not trusted" in trusting_others.complaint)
        assert [link.ready for link in (north, south)] == [False, True]


def test_a_lost_hq_comes_back_from_its_backup_on_another_database_and_its_station_follows(tmp_path, postgres):
    with Camp(tmp_path, postgres()) as camp:
        ledger = camp.add_station("north")
        camp.start("broker", "hq", "north")
        for files in (2, 5):
            while len(camp.landed) < files:
                camp.land("north")
            eventually(lambda files=files: ledger.counts()["files"] == files and not ledger.counts()["waiting"])
            if files == 2:
                camp.hq("backup", tmp_path / "backup")
        assert 'panthoot_hq_station_outbox{station="north"}' in camp.web.get("/metrics").text

        for name in ("hq", "broker"):
            camp.kill(name)
        shutil.rmtree(tmp_path / "hq")
        camp.database = None
        camp.hq("restore", tmp_path / "backup")
        camp.start("broker", "hq")
        eventually(camp.is_healthy)
        eventually(lambda: len(camp.web.get("/api/v1/sightings").json()) == 5)


def test_with_default_settings_nothing_connects_anywhere_but_to_itself(bundle, data, tmp_path):
    """The real starter and the real libraries, under strace: it sees what compiled code and child processes do too."""
    strace = require(shutil.which("strace"), "no strace")
    (inbox := tmp_path / "inbox").mkdir()
    chimpanzee = read_picture(min((data / "apes" / "chimpanzee").iterdir())).resize((640, 480))
    write_clip(inbox / "chimpanzee.mp4", [chimpanzee] * 2)
    watched = "connect,sendto,sendmsg,sendmmsg,getsockname"
    traced = [strace, "-f", "--seccomp-bpf", "-qq", "-o", tmp_path / "calls", "-e", watched]
    # Without CI, since some libraries send no telemetry when they see it.
    plain = {name: value for name, value in os.environ.items() if name.startswith("PANTHOOT_") or name == "PATH"}
    command = [*traced, *PANTHOOT, "up", inbox, "--port", "0", "--data", tmp_path / "data"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, text=True, env=plain | {"HOME": str(tmp_path)}, start_new_session=True
    ) as process:
        try:
            link = next(line for line in process.stdout if line.startswith("Sign in")).split()[-1]
            with httpx.Client(base_url=link.partition("/sign-in")[0], timeout=60) as web:
                web.get(link)
                eventually(lambda: web.get("/api/v1/faces?state=new").json())
                assert all(web.get(page).is_success for page in ("/", "/survey", "/stations", "/exports", "/alerts"))
        finally:
            os.killpg(process.pid, signal.SIGINT)
    own, reached = set(), set()
    for line in (tmp_path / "calls").read_text().splitlines():
        for port, host in re.findall(r'htons\((\d+)\)[^"]*"([^"]+)"', line):
            (own if "getsockname" in line else reached).add((host, port))
    assert set() < reached <= own
