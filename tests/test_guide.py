"""docs/training.md, shortened: from an archive to a station that uses the new bundle."""

import json
import shutil
import signal
import subprocess
import sys

import pytest
from sqlalchemy import select
from support.servers import eventually
from typer.testing import CliRunner

from panthoot.main import app
from panthoot_cloud.store import Store
from panthoot_cloud.store.tables import Media
from panthoot_core.errors import PanthootError
from panthoot_core.settings import Settings


def panthoot(*words):
    result = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def some_of(source, target, folders, each):
    for folder in sorted(source.iterdir(), key=lambda folder: -len(list(folder.iterdir())))[folders]:
        (target / folder.name).mkdir(parents=True)
        for photo in sorted(folder.iterdir())[:each]:
            shutil.copy(photo, target / folder.name)
    return target


def test_from_an_archive_to_a_station(bundle, data, tmp_path):
    archive = some_of(data / "apes", tmp_path / "archive", slice(3), 10)
    runs = some_of(data / "faces" / "train", tmp_path / "runs", slice(10), 8)
    named = some_of(data / "faces" / "train", tmp_path / "named", slice(10, 15), 10)
    hq = "--data", tmp_path / "data"
    panthoot("hq", "enrol", named, "--crops", *hq)

    assert json.loads(panthoot("mine", archive, "--out", tmp_path / "mined", "--json"))["filtered_detections"] >= 16
    sources = tmp_path / "mined", f"{runs}=3", "--simulate-tracks"
    untrained = "--preset", "vit-s16", "--set", "architecture=test_vit", "--set", "prototypes=64", "--set", "hidden=8"
    untrained += "--set", "layer_scale=1", "--steps", 2, "--batch", 4, "--work", tmp_path / "work", "--probe", named
    for name, options in {"site": (), "untrained": untrained}.items():
        panthoot("train", "embedder", *sources, *options, "--out", (trained := tmp_path / f"{name}.safetensors"))
        panthoot(
            "export", "bundle", "--face-embedder", trained, "--name", name, "--version", 1, "--out", tmp_path / name
        )
    figures = panthoot("evaluate", "reid", named, "--crops", "--json", "--bundle", tmp_path / "site")
    assert json.loads(figures.splitlines()[0])["first_candidate"] > 0.5

    with pytest.raises(PanthootError, match="untrained 1 names HQ's individuals worse than starter 1"):
        panthoot("models", "publish", tmp_path / "untrained", *hq)
    assert "on 50 confirmed faces" in panthoot("models", "publish", tmp_path / "site", "--force", *hq)

    command = [sys.executable, "-m", "panthoot", "up", tmp_path / "inbox", "--port", "0", *hq]
    with subprocess.Popen(command) as up, Store.open(Settings(data=tmp_path / "data")) as store:
        try:
            eventually(
                lambda: (
                    "site 1"
                    in [json.loads(line)["bundle"] for line in panthoot("hq", "stations", "--json", *hq).splitlines()]
                )
            )
            shutil.copy(next(archive.glob("*/*")), tmp_path / "inbox")

            def bundles():
                with store.reading() as session:
                    return session.scalars(select(Media.bundle)).all()

            assert eventually(bundles) == ["site 1"]
        finally:
            up.send_signal(signal.SIGINT)
