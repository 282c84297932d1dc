import csv
import os
import signal
import subprocess
import sys
import tarfile
from pathlib import Path

import numpy as np
import pytest
from PIL import ExifTags, Image
from support.painted import face_embedder, paint, painted_models, write_clip
from support.samples import ape, deliver, face_picture, report
from support.servers import eventually, free_port
from support.tiny import tiny_bundle

from panthoot_core.settings import Settings
from panthoot_training.mining.archive import harvest_archive
from panthoot_training.mining.corpus import SHEET_COLUMNS, TILE, Filter, write_corpus
from panthoot_training.mining.harvest import held_at_hq
from panthoot_training.pretraining.faces import FaceSet

TWO_APES = paint(
    ("ape", (0.1, 0.1, 0.3, 0.85)),
    ("face", (0.2, 0.13, 0.1, 0.2)),
    ("other ape", (0.6, 0.1, 0.3, 0.85)),
    ("other face", (0.7, 0.13, 0.1, 0.2)),
)


def table(folder):
    with (folder / "faces.csv").open(newline="") as file:
        return list(csv.DictReader(file))


def mine(archive, out, models=None, keep=None):
    models = models or painted_models()
    return write_corpus(
        out, "site", harvest_archive(archive, out / "found", 0.25, Settings(), models), keep or Filter()
    )


@pytest.fixture
def archive(tmp_path):
    (camera := tmp_path / "archive" / "=ridge").mkdir(parents=True)
    clip = write_clip(camera / "a.mp4", [TWO_APES] * 10)
    (camera / "copy.mp4").write_bytes(clip.read_bytes())
    (camera / "bad.mp4").write_text("not a clip")
    write_clip(camera / "empty.mp4", [paint()] * 4)
    return tmp_path / "archive"


def test_every_face_is_cut_out_with_its_track_and_bad_clips_are_counted(archive, tmp_path):
    out = tmp_path / "mined"
    assert mine(archive, out) == ("site", 2, 14, "360 p", 20, 20, 1, 1, 0)
    rows, faces = table(out), FaceSet(out)
    assert {(row["clip"], row["camera"]) for row in rows} == {("'=ridge/a.mp4", "'=ridge")}
    assert [float(row["t"]) for row in rows] == [frame / 4 for frame in range(10)] * 2
    assert face_embedder().embed(list(map(faces.picture, range(20)))).argmax(axis=1).tolist() == [0] * 10 + [1] * 10
    assert (faces.tracks.tolist(), faces.rivals) == ([0] * 10 + [1] * 10, {0: [1], 1: [0]})
    with tarfile.open(out / "shard-00000.tar") as shard:
        assert len(shard.getnames()) == 20
    sheet, places = Image.open(out / "sheet.jpg"), (divmod(place, SHEET_COLUMNS) for place in range(20))
    tiles = [sheet.crop((x * TILE, y * TILE, (x + 1) * TILE, (y + 1) * TILE)) for y, x in places]
    assert face_embedder().embed(tiles).argmax(axis=1).tolist() == [0] * 10 + [1] * 10


def test_a_second_run_analyses_only_what_is_new_and_can_filter_anew(archive, tmp_path):
    mine(archive, tmp_path / "mined")
    write_clip(archive / "later.mp4", [TWO_APES] * 5)
    models, looks = painted_models(), []
    detect = models.detector.detect
    models.detector.detect = lambda pictures: looks.append(1) or detect(pictures)
    summary = mine(archive, tmp_path / "mined", models, Filter(0.2, 0.5))
    assert (len(looks), summary.raw_detections, len(table(tmp_path / "mined"))) == (5, 30, 3)


def test_a_new_embedder_redoes_nothing_and_a_new_detector_leaves_nothing_stale(archive, tmp_path):
    def stored(**changes):
        vars(models := painted_models()).update(changes)
        mine(archive, tmp_path / "mined", models)
        return {(path.name, path.stat().st_mtime_ns) for path in (tmp_path / "mined" / "found").iterdir()}

    first = stored()
    assert stored(face_embedder=face_embedder("faces-2"), bundle=None, name="another 1") == first
    (stricter := painted_models().detector).entry.start_score += 0.01
    redone = stored(detector=stricter)
    assert (len(redone), redone & first) == (len(first), set())


def test_photos_and_guessed_times_are_told_apart_and_faces_are_filtered_by_species_and_size(archive, tmp_path):
    (exif := Image.Exif()).get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = "2025:03:03 21:00:00"
    big = TWO_APES.resize((TWO_APES.width * 2, TWO_APES.height * 2), Image.NEAREST)
    big.save(archive / "big.jpg", exif=exif, quality=100, subsampling=0)
    summary = mine(archive, out := tmp_path / "mined")
    assert (summary.videos, summary.photos) == (2, 1)
    found = {(row["clip"][-3:], row["time_is_guess"], row["species"], int(row["pixels"]) // 80) for row in table(out)}
    assert found == {("mp4", "true", "chimpanzee", 1), ("jpg", "false", "chimpanzee", 2)}
    filters = Filter(min_pixels=100), Filter(species={"gorilla"}), Filter(0.5, species={"chimpanzee"}, min_pixels=100)
    assert [mine(archive, out, keep=keep)[4:6] for keep in filters] == [(22, 2), (22, 0), (22, 1)]


def test_the_papers_filter_keeps_a_random_half_of_the_most_confident_fifth():
    confidences = np.random.default_rng(0).permutation(1000) / 1000
    kept = confidences[Filter(0.2, 0.5).kept(confidences)]
    assert (len(kept), kept.min() >= 0.8) == (100, True)
    assert kept.mean() == pytest.approx(0.9, abs=0.02)


def test_the_faces_that_hq_holds_can_be_mined(any_store, tmp_path):
    deliver(any_store, report(1, ape([1, 0]), ape([0, 1])), face_picture(1), report(2, ape([1, 0])), face_picture(2))
    write_corpus(tmp_path / "mined", "HQ", list(held_at_hq(any_store)), Filter())
    assert {(row["clip"], row["camera"]) for row in table(tmp_path / "mined")} == {
        (f"ridge/{number}.mp4", "north/ridge") for number in (1, 2)
    }


@pytest.fixture
def cluster(monkeypatch):
    """Two Ray nodes on this machine, with one core each."""
    from ray.cluster_utils import Cluster

    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # on Linux too, this keeps it to loopback
    cluster = Cluster()
    node = {"num_cpus": 1, "object_store_memory": 10**8, "node_ip_address": "127.0.0.1"}
    cluster.add_node(**node, include_dashboard=False, gcs_server_port=free_port())
    cluster.add_node(**node)
    yield cluster
    cluster.shutdown()


def workers_of(cluster):
    """Those of its processes that are at work on a file."""
    raylets = [node.all_processes["raylet"][0].process.pid for node in cluster.list_all_nodes()]
    children = [
        child
        for pid in raylets
        for f in Path(f"/proc/{pid}/task").glob("*/children")
        for child in f.read_text().split()
    ]
    return [int(child) for child in children if b"_on_worker" in Path(f"/proc/{child}/cmdline").read_bytes()]


def test_a_ray_cluster_mines_and_processes_as_one_process_does_though_a_worker_dies(cluster, tmp_path):
    (archive := tmp_path / "archive").mkdir()
    for number in range(12):
        write_clip(archive / f"{number}.mp4", [Image.new("RGB", (400, 300), (40, 40, 40))] * (8 + number))
    bundle, ray = ("--bundle", tiny_bundle(tmp_path / "tiny").folder), ("--ray", cluster.address)

    def start(*words):
        return subprocess.Popen([sys.executable, "-m", "panthoot", *words, *bundle], stdout=subprocess.PIPE)

    def finish(process):
        output, _ = process.communicate()
        assert process.returncode == 0
        return output

    finish(start("mine", archive, "--out", tmp_path / "one"))
    spread = start("mine", archive, "--out", tmp_path / "many", *ray)
    os.kill(eventually(lambda: workers_of(cluster))[0], signal.SIGKILL)
    finish(spread)
    assert len(table(tmp_path / "one")) == sum(range(8, 20))
    for name in ("faces.csv", "shard-00000.tar", "summary.csv"):
        assert (tmp_path / "many" / name).read_bytes() == (tmp_path / "one" / name).read_bytes()
    assert finish(start("process", archive, "--json", *ray)) == finish(start("process", archive, "--json"))
