"""The recipe at the top of docs/training.md, as written: from an archive to a station that uses the new bundle."""

import json
import re
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image
from sqlalchemy import select
from support.painted import write_clip
from support.servers import eventually
from typer.testing import CliRunner

from panthoot.main import app
from panthoot_cloud.store import Store
from panthoot_cloud.store.tables import Media
from panthoot_core.bundles.manifest import Bundle
from panthoot_core.errors import PanthootError
from panthoot_core.settings import Settings
from panthoot_export.networks.vit import Vit, save_vit

GUIDE = Path(__file__).parents[1] / "docs" / "training.md"

pytestmark = pytest.mark.slow


def panthoot(*words):
    result = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def named_faces(data, target, individuals, each):
    """Saved anew, as the starter has a record of the files that it was trained on."""
    largest_first = sorted((data / "faces" / "train").iterdir(), key=lambda folder: -len(list(folder.iterdir())))
    for folder in largest_first[individuals]:
        (target / folder.name).mkdir(parents=True)
        for photo in sorted(folder.iterdir())[:each]:
            Image.open(photo).save(target / folder.name / photo.name, quality=95)


@pytest.fixture(scope="module")
def workshop(bundle, data, tmp_path_factory):
    """A folder in which the recipe has run, beside an HQ. Gives what each of its commands said."""
    folder = tmp_path_factory.mktemp("workshop")
    (folder / "archive").mkdir()
    for photo in sorted((data / "apes" / "chimpanzee").iterdir())[:14]:
        write_clip(folder / "archive" / f"{photo.stem}.mp4", [Image.open(photo).convert("RGB").resize((640, 480))] * 2)
    named_faces(data, folder / "calibration", slice(5), 20)
    named_faces(data, folder / "test", slice(5, 10), 8)
    with pytest.MonkeyPatch.context() as patch, Store.open(Settings(data=folder / "data")):
        patch.chdir(folder)
        patch.setenv("PANTHOOT_DATA", str(folder / "data"))
        recipe = re.search(r"```sh\n(.*?)```", GUIDE.read_text(encoding="utf-8"), re.DOTALL)[1]
        yield {" ".join(words[1:3]): panthoot(*words[1:]) for words in map(shlex.split, recipe.splitlines())}


def test_the_new_bundle_is_compared_with_the_starter(workshop):
    assert re.search(r"bundle +starter \w+ +site \w+", workshop["evaluate compare"])
    shares = re.search(r"first candidate +(\S+) +(\S+)", workshop["evaluate compare"]).groups()
    assert min(map(float, shares)) > 0.5


def test_it_keeps_the_starters_licence_and_says_what_it_has_seen(workshop, bundle, monkeypatch):
    monkeypatch.setenv("PANTHOOT_BUNDLE", "site")
    shown = {each["role"]: each for each in map(json.loads, panthoot("models", "show", "--json").splitlines())}
    embedder, mined = shown["face_embedder"], len(Path("mined/faces.csv").read_text().splitlines()) - 1
    assert embedder["licence"] == bundle.manifest.face_embedder.licence != "unstated"
    seen = [(embedder[use][-1]["name"], embedder[use][-1]["pictures"]) for use in ("trained_on", "calibrated_on")]
    assert seen == [("mined", mined), ("calibration", 100)]
    assert "was calibrated on calibration (100 pictures" in panthoot("models", "show")


@pytest.mark.parametrize("command", ["reid", "verify", "discovery", "compare"])
def test_it_is_not_tested_on_the_faces_that_calibrated_it_under_any_name(workshop, tmp_path, command):
    shutil.copytree("test", mixed := tmp_path / "mixed")
    shutil.copy(next(Path("calibration").glob("*/*")), next(mixed.iterdir()) / "renamed.jpg")
    with pytest.raises(PanthootError, match=r"renamed\.jpg is in calibration .* was calibrated on"):
        panthoot("evaluate", command, mixed, "--crops", *["--bundle"] * (command != "compare"), "site")


def test_a_station_takes_it(workshop):
    title = Bundle.read(Path("site")).manifest.title
    command = [sys.executable, "-m", "panthoot", "up", "inbox", "--port", "0"]
    with subprocess.Popen(command) as up, Store.open(Settings()) as store:
        try:
            eventually(lambda: f'"bundle": "{title}"' in panthoot("hq", "stations", "--json"))
            shutil.copy(next(Path("archive").iterdir()), "inbox")

            def bundles():
                with store.reading() as session:
                    return session.scalars(select(Media.bundle)).all()

            assert eventually(bundles) == [title]
        finally:
            up.send_signal(signal.SIGINT)


def test_an_embedder_that_names_hqs_individuals_worse_is_not_published(workshop, tmp_path):
    hq = "--data", tmp_path / "data"
    panthoot("hq", "enrol", "test", "--crops", *hq)
    save_vit(Vit("test_vit"), untrained := tmp_path / "untrained.safetensors")
    panthoot("export", "bundle", "--face-embedder", untrained, "--name", "untrained", "--out", tmp_path / "untrained")
    with pytest.raises(PanthootError, match=r"untrained \w+ names HQ's individuals worse than starter"):
        panthoot("models", "publish", tmp_path / "untrained", *hq)
    assert "on 40 confirmed faces" in panthoot("models", "publish", tmp_path / "untrained", "--force", *hq)
