"""The real programs that tests talk to, each on loopback and gone afterwards."""

import getpass
import os
import shutil
import socket
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import psycopg
import pytest
from playwright.sync_api import sync_playwright

from panthoot_core.engines.tensorrt_build import build_plan
from panthoot_core.protocol.mqtt import Broker

IS_ROOT = hasattr(os, "geteuid") and os.geteuid() == 0


def require(found, reason):
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
    return found


def eventually(condition, seconds=240):
    """The limit only ends a test that would hang; nothing here measures speed."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.05)
    return result


@contextmanager
def running(service):
    stop = threading.Event()
    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(service, stop)
        try:
            yield
        finally:
            stop.set()
        future.result()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def mosquitto_program():
    return require(shutil.which("mosquitto", path=f"{os.environ['PATH']}:/usr/sbin"), "no Mosquitto")


class Mosquitto:
    def __init__(self, folder):
        self.broker = Broker("127.0.0.1", free_port())
        self._config = folder / "mosquitto.conf"
        self._config.write_text(
            f"listener {self.broker.port} 127.0.0.1\nallow_anonymous true\nlog_type error\nuser {getpass.getuser()}\n"
        )

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()

    def start(self):
        self._process = subprocess.Popen([mosquitto_program(), "-c", self._config])
        eventually(lambda: listens(self.broker.port))

    def kill(self):
        self._process.kill()
        self._process.wait()


@contextmanager
def postgres():
    """Gives a function that makes an empty database and returns its URL."""
    initdb = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    programs, port = Path(require(initdb, "no PostgreSQL server")).parent, free_port()
    url, numbers = f"postgresql://panthoot@127.0.0.1:{port}/", count()

    def new_database():
        with psycopg.connect(url + "postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {(name := f'hq{next(numbers)}')}")
        return url + name

    with TemporaryDirectory() as folder:
        user = "postgres" if IS_ROOT else None  # the server refuses to run as root
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            subprocess.run([programs / program, "-D", "db", *arguments], cwd=folder, user=user, check=True)

        run("initdb", "--username=panthoot", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync")
        run("pg_ctl", "--log=log", f"--options=-h 127.0.0.1 -p {port} -k {folder} -F", "start")
        try:
            yield new_database
        finally:
            run("pg_ctl", "--mode=immediate", "stop")


@contextmanager
def chromium():
    program = require(shutil.which("chromium") or shutil.which("chromium-browser"), "no Chromium")
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=quiet, chromium_sandbox=not IS_ROOT)


def real_tensorrt():
    """TensorRT on a GPU box; elsewhere TensorRT-RTX, which builds without a GPU."""
    found = next(filter(find_spec, ["tensorrt", "tensorrt_rtx"]), None)
    return import_module(require(found, "neither tensorrt nor tensorrt_rtx is installed"))


def builds_with_tensorrt(bundle, role, precision="fp16"):
    """Whether the product's own code turns this graph into a real engine."""
    entry = bundle.manifest.models[role]
    return len(build_plan(real_tensorrt(), _logger(), bundle.folder / entry.graphs[precision], entry.size)) > 10**5


@cache
def _logger():
    return real_tensorrt().Logger(real_tensorrt().Logger.ERROR)
