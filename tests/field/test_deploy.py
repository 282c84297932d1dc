"""What can be checked of `deploy/` without systemd running and without a container engine."""

import json
import re
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from support.servers import require
from typer.testing import CliRunner

from panthoot.main import app
from panthoot_core.settings import Settings

DEPLOY = Path(__file__).parents[2] / "deploy"
FILES = {path.name: path.read_text() for path in DEPLOY.rglob("*") if path.is_file() and path.name != ".env"}


def test_systemd_accepts_the_units(tmp_path):
    units = [tmp_path / path.name for path in (DEPLOY / "systemd").iterdir()]
    for unit in units:
        # It also checks that each program is there, which says nothing about the units.
        unit.write_text(re.sub(r"(?m)^(Exec\w+=)\S+", rf"\g<1>{sys.executable}", FILES[unit.name]))
    verify = [require(shutil.which("systemd-analyze"), "no systemd"), "verify", "--recursive-errors=no", *units]
    checked = subprocess.run(verify, capture_output=True, text=True, check=False)
    assert (checked.returncode, checked.stderr) == (0, "")


def test_their_commands_and_settings_exist():
    text = "\n".join(FILES.values())
    commands = [line.split() for line in re.findall(r"/bin/panthoot (.*)", text)]
    commands += map(json.loads, re.findall(r"^CMD (.*)", text, re.MULTILINE))
    assert [CliRunner().invoke(app, [*command, "--help"]).exit_code for command in commands] == [0] * 4
    assert {name.lower() for name in re.findall(r"PANTHOOT_(\w+)", text)} <= Settings.model_fields.keys()
    assert yaml.safe_load(FILES["compose.yaml"])["services"].keys() == {"hq", "broker", "database"}


@pytest.mark.parametrize("name", ["hq", "north"])
def test_hq_and_a_station_tell_systemd_that_they_are_ready_and_alive(camp, name, monkeypatch):
    camp.add_station("north")
    monkeypatch.setenv("NOTIFY_SOCKET", f"@panthoot-{camp.web_port}")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(f"\0panthoot-{camp.web_port}")
        systemd.settimeout(90)
        camp.start(name)
        assert [systemd.recv(99), systemd.recv(99)] == [b"READY=1", b"WATCHDOG=1"]
    camp.processes[name].terminate()
    assert camp.processes[name].wait() == 0
