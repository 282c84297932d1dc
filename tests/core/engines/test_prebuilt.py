"""`export engine`, and `doctor --report`."""

import json
from pathlib import Path

import pytest
from support.servers import real_tensorrt
from support.tiny import tiny_bundle
from typer.testing import CliRunner

from panthoot.main import app
from panthoot_core.bundles.manifest import Bundle
from panthoot_core.errors import PanthootError
from panthoot_core.inference.selection import Selection
from panthoot_core.settings import Settings


def panthoot(*words):
    return CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False).stdout


@pytest.fixture
def stick(tmp_path):
    return tiny_bundle(tmp_path / "stick")


@pytest.fixture
def builds(pretend, stick, tmp_path_factory):
    """How many engines a new station of this description builds when it installs the stick."""

    def install(**description):
        machine, folder = pretend(**description), tmp_path_factory.mktemp("station")
        selection = Selection(Settings(data=folder / "data", engines=folder / "cache"))
        selection.installed_bundles.install(stick, selection.test)
        assert selection.current().compile().startswith("TensorRT")
        return machine.calls["build_serialized_network"]

    return install


def test_a_real_tensorrt_writes_engines_and_the_bundle_stays_the_same(stick):
    version, before = real_tensorrt().__version__, stick.id
    said = panthoot("export", "engine", stick.folder, "--precision", "fp16", "--precision", "fp32")
    files = list(stick.folder.glob("engines/*/*.engine"))
    assert (len(files), Bundle.open(stick.folder).id) == (8, before)
    assert all(str(file) in said and version in file.parent.name and file.stat().st_size > 1000 for file in files)
    with pytest.raises(PanthootError, match="tiny 1 has no int8 graph"):
        panthoot("export", "engine", stick.folder, "--precision", "int8")


def test_only_a_station_with_the_same_gpu_and_version_uses_them(pretend, stick, builds):
    pretend()
    built = list(map(json.loads, panthoot("export", "engine", stick.folder, "--json").splitlines()))
    assert [each["role"] for each in built] == list(stick.manifest.models)
    others = {"name": "Another"}, {"version": "10.3.0"}, {"library": "tensorrt_rtx"}
    assert [builds(), *(builds(**other) for other in others)] == [0, 3, 3, 3]  # both detectors are one graph
    with Path(built[0]["file"]).open("ab") as file:
        file.write(b"\nrot")
    assert builds() == 1


def test_those_of_tensorrt_rtx_suit_any_gpu(pretend, stick, builds):
    pretend(library="tensorrt_rtx")
    panthoot("export", "engine", stick.folder)
    assert builds(library="tensorrt_rtx", name="Another") == 0


def test_the_doctors_report_has_every_engine_and_no_secret(pretend, stick, tmp_path, monkeypatch):
    monkeypatch.setenv("PANTHOOT_BROKER_PASSWORD", "hunter2")
    monkeypatch.setenv("PANTHOOT_ENGINES", str(tmp_path / "cache"))
    pretend().garbling.add("face_embedder.fp16")
    panthoot("doctor", "--bundle", stick.folder, "--report", (file := tmp_path / "report.json"))
    report = json.loads(file.read_text())
    on_gpu = {(e["role"], e["precision"]): e["passes"] for e in report["engines"] if "Pretend 9000" in e["device"]}
    assert (len(on_gpu), [pair for pair in on_gpu if not on_gpu[pair]]) == (8, [("face_embedder", "fp16")])
    assert all(each["pictures_a_second"] > 0 for each in report["engines"])
    assert any(each["device"].startswith("OpenVINO") for each in report["engines"])
    assert report["versions"].keys() >= {"panthoot", "python", "openvino", "cpu", "numpy"}
    assert "hunter2" not in file.read_text()
