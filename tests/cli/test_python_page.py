"""The examples of docs/python.md, in order, as one notebook would run them."""

import json
import re
import shutil
from pathlib import Path

import pytest
from PIL import Image
from support.painted import write_clip

import panthoot

PAGE = (Path(__file__).parents[2] / "docs" / "python.md").read_text(encoding="utf-8")


@pytest.fixture
def folder(data, named_faces, tmp_path, monkeypatch):
    """With every file that the examples name."""
    (tmp_path / "card").mkdir()
    chimpanzee = Image.open(min((data / "apes" / "chimpanzee").iterdir())).convert("RGB")
    write_clip(tmp_path / "card" / "1.mp4", [chimpanzee.resize((640, 480))] * 2)
    (tmp_path / "card" / "2.jpg").touch()
    (tmp_path / "data").mkdir()
    copies = {
        "photo.jpg": data / "formats/speciesnet/african_elephants.jpg",
        "head.jpg": min(named_faces.glob("*/*.jpg")),
        "predictions.json": data / "formats/speciesnet/rollups.json",
        "captures.txt": data / "surveys/stoats/captures.txt",
        "traps.txt": data / "surveys/stoats/traps.txt",
        **{f"data/{path.name}": path for path in (data / "released/e3561dc/data").glob("hq.db*")},
    }
    for name, source in copies.items():
        shutil.copyfile(source, tmp_path / name)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_the_examples_run_and_give_what_the_page_says(compiled, folder):
    seen, after = {}, []
    for example in re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL):
        exec(example, seen)
        after.append(dict(seen))

    clip, empty = map(json.loads, (folder / "reports.jsonl").read_text().splitlines())
    assert (clip["path"], clip["tracks"][0]["label"], empty["status"]) == ("card/1.mp4", "chimpanzee", "unreadable")
    assert all("elephant" in seen[each].tracks[0].label for each in ("colour", "grey", "report"))
    first = seen["gallery"].names[0]
    assert after[2]["answer"].individual == first
    assert after[3]["answer"].path == "card/1.mp4"
    assert [each.candidates[0].individual for each in seen["own"].identify(seen["vectors"])] == [first, first]
    assert 0 < seen["counts"]["refined"] < seen["counts"]["entries"]
    assert seen["sightings"]["individual"].notna().any()
    assert seen["found"].lower < seen["found"].density < seen["found"].upper


def test_every_function_and_class_has_help_and_is_on_the_page():
    for name in set(dir(panthoot)) - {"__version__"}:
        assert getattr(panthoot, name).__doc__
        assert name in PAGE or issubclass(getattr(panthoot, name), panthoot.api.results.Result)
