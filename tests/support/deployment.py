"""A deployment as the manual makes it: HQ, Mosquitto with TLS and stations, each a process of its own."""

import os
import signal
import subprocess
import sys
import threading
from contextlib import ExitStack
from dataclasses import replace

import httpx
from PIL import Image
from typer.testing import CliRunner

from panthoot.main import app
from panthoot_agent.inbox.content import content_hash
from panthoot_agent.ledger import LEDGER_FILE, Ledger
from panthoot_cloud.accounts.users import Accounts
from panthoot_cloud.store import Store
from panthoot_core.protocol.mqtt import Broker
from panthoot_core.settings import Settings, load_settings
from support.servers import eventually, free_port, listens, mosquitto_program
from support.tiny import tiny_bundle

PANTHOOT = [sys.executable, "-m", "panthoot"]


class Camp(ExitStack):
    """Its bundle sees one chimpanzee in any picture. Each process writes to `<name>.log` in the folder."""

    def __init__(self, folder, database=None):
        super().__init__()
        self.folder, self.database = folder, database
        self.broker_port, self.web_port = free_port(), free_port()
        self.processes, self.landed = {}, {}
        self.bundle = tiny_bundle(folder / "bundle").folder
        self.commands = {
            "broker": [mosquitto_program(), "-c", folder / "hq" / "broker" / "mosquitto.conf"],
            "hq": [*PANTHOOT, "hq", "serve", "--port", str(self.web_port), "--data", folder / "hq"],
        }
        self.store = self.enter_context(Store.open(Settings(data=folder / "hq", database=database)))
        (accounts := Accounts(self.store)).save_user("ada", "correct horse", "admin")
        token = {"Authorization": f"Bearer {accounts.new_api_token('ada', 'tests')}"}
        self.web = self.enter_context(httpx.Client(base_url=f"http://127.0.0.1:{self.web_port}", headers=token))

    def hq(self, *arguments):
        arguments = ["hq", *map(str, arguments), "--data", str(self.folder / "hq")]
        result = CliRunner().invoke(app, arguments, env={"PANTHOOT_DATABASE": self.database}, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        if "broker" in self.processes:
            self.processes["broker"].send_signal(signal.SIGHUP)
        return result.stdout

    def add_station(self, name, port=None):
        """With a port, the station reaches the broker through that one."""
        config = self.folder / f"{name}.toml"
        self.hq("add-station", name, "--address", f"127.0.0.1:{self.broker_port}", "--out", config)
        command = ["agent", "run", self.inbox(name), "--config", config, "--data", self.folder / name]
        self.commands[name] = [*PANTHOOT, *command, *(["--broker", f"mqtts://127.0.0.1:{port}"] if port else [])]
        (self.folder / name).mkdir()
        return self.enter_context(Ledger(self.folder / name / LEDGER_FILE))

    def account(self, name, **changes):
        folder = self.folder / "hq" / "broker" if name in ("hq", "alerts") else self.folder
        return replace(Broker.from_settings(load_settings(folder / f"{name}.toml")), **changes)

    def inbox(self, name):
        (inbox := self.folder / f"{name}-inbox").mkdir(exist_ok=True)
        return inbox

    def start(self, *names, through=()):
        for name in names:
            variables = {"PANTHOOT_BUNDLE": str(self.bundle), "PANTHOOT_SETTLE_SECONDS": "0.1"}
            variables |= os.environ | {"PANTHOOT_DATABASE": (name == "hq" and self.database) or ""}
            process = self.processes[name] = subprocess.Popen(
                [*through, *self.commands[name]], env=variables, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
            )
            # Through a pipe, so that a limit on the process's files does not cut its log.
            (logging := threading.Thread(target=self._log, args=(name, process.stdout))).start()
            for step in (logging.join, process.wait, process.kill):
                self.callback(step)
            if name == "broker":
                eventually(lambda: listens(self.broker_port))

    def kill(self, name):
        assert self.processes[name].poll() is None, f"{name} had ended by itself:\n{self.log(name)[-3000:]}"
        self.processes[name].kill()
        self.processes[name].wait()

    def log(self, name):
        return (self.folder / f"{name}.log").read_text(errors="replace")

    def is_healthy(self):
        return listens(self.web_port) and self.web.get("/health").status_code == 200

    def land(self, name):
        number = len(self.landed)
        picture = Image.new("RGB", (400, 300), (40, 40, 40))
        picture.putpixel((number % 400, number // 400), (255, 255, 255))
        picture.save(path := self.folder / "landing.png")
        self.landed[content_hash(path, path.stat().st_size)] = name
        path.rename(self.inbox(name) / f"{number}.png")

    def _log(self, name, lines):
        with lines, (self.folder / f"{name}.log").open("ab", buffering=0) as log:
            for line in lines:
                log.write(line)
