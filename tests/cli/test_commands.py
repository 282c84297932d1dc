import subprocess
import sys

import pytest
from support.painted import paint, write_clip

from panthoot_core.media import open_media


def test_help_imports_nothing_heavy():
    script = "import sys, panthoot.main; print({'numpy', 'pydantic', 'sqlalchemy', 'torch'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["hq", "status"], "There is no HQ"),
        (["process", "."], "Found no files"),
        (["process", "a.jpg", "--bundle", "."], "not a bundle"),
    ],
)
def test_a_mistake_gets_one_line(tmp_path, arguments, cause):
    result = subprocess.run(
        [sys.executable, "-m", "panthoot", *arguments], cwd=tmp_path, capture_output=True, text=True
    )
    (line,) = result.stderr.splitlines()
    assert (result.returncode, result.stdout) == (1, "")
    assert cause in line


def test_process_prints_a_record_for_every_file(command, data, tmp_path):
    (tmp_path / "empty.mp4").touch()
    bad, good = command("process", tmp_path / "empty.mp4", data / "formats/speciesnet/african_elephants.jpg", "--json")
    assert (bad["status"], bad["error"], bad["tracks"]) == ("unreadable", "the file is empty", [])
    assert good.keys() >= {"path", "status", "error", "width", "height", "captured_at", "time_source", "tracks"}
    track = good["tracks"][0]
    assert (good["status"], track["kind"], track["faces"]) == ("ok", "animal", [])
    assert "elephant" in track["label"]
    assert track["boxes"][0].keys() == {"t", "box", "score"}


def test_process_prints_a_table_and_draws_without_overwriting(command, tmp_path):
    for camera in ("a", "b"):
        (tmp_path / "in" / camera).mkdir(parents=True)
        paint().save(tmp_path / "in" / camera / "[bold]1.jpg")
    write_clip(tmp_path / "in" / "2.mp4", [paint()] * 6)
    table = command("process", tmp_path / "in", "--annotate", tmp_path / "out")
    assert (table.count("[bold]1.jpg"), table.count("nothing seen")) == (2, 3)
    assert len(list((tmp_path / "out").iterdir())) == 3
    with open_media(tmp_path / "out" / "2.tracks.mp4", 0.01) as media:
        assert [frame.t for frame in media.frames] == [0, 0.5]


def test_identify_ranks_candidates_and_explains_a_bad_photo(command, named_faces, tmp_path):
    (tmp_path / "bad.jpg").write_text("text")
    photo = min(named_faces.glob("*/*.jpg"))
    same, bad = command("identify", "--gallery", named_faces, "--crops", "--json", photo, tmp_path / "bad.jpg")
    scores = [each["score"] for each in same["candidates"]]
    assert (same["decision"], same["candidates"][0]["individual"]) == ("known", photo.parent.name)
    assert scores == sorted(scores, reverse=True)
    assert (bad["decision"], bad["candidates"], bad["error"][:13]) == ("unsure", [], "not a picture")


def test_enrolling_a_folder_twice_counts_it_once(command, named_faces, tmp_path):
    for _ in range(2):
        command("hq", "enrol", named_faces, "--crops", "--data", tmp_path / "hq")
    (status,) = command("hq", "status", "--json", "--data", tmp_path / "hq")
    assert (status["media"], status["sightings"], status["individuals"], status["confirmed_faces"]) == (0, 0, 3, 30)


def test_the_evaluations_give_figures_and_plots(command, named_faces, tmp_path):
    fitted, knn = command("evaluate", "reid", named_faces, "--crops", "--json", "--plot", tmp_path / "reid.png")
    (pairs,) = command("evaluate", "verify", named_faces, "--crops", "--json", "--plot", tmp_path / "pairs.png")
    assert (fitted["matcher"], knn["matcher"], pairs["pairs"]) == ("fitted", "knn", 2 * 3 * 45)
    assert min(fitted["random_splits"], knn["random_splits"], pairs["roc_auc"]) > 0.6
    assert "purity" in command("evaluate", "discovery", named_faces, "--crops")
    assert {path.read_bytes()[1:4] for path in tmp_path.glob("*.png")} == {b"PNG"}


def test_enrolling_chimpanzees_as_gorillas_is_remarked_on(command, named_faces, tmp_path):
    def said(species):
        return " ".join(
            command("hq", "enrol", named_faces, "--crops", "--species", species, "--data", tmp_path / species).split()
        )

    assert "looks like chimpanzee as gorilla" in said("gorilla")
    assert "looks like" not in said("chimpanzee") + said("bonobo")
