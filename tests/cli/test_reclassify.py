import json
import shutil

import pytest

from panthoot_core.errors import PanthootError

ANIMAL = "1f689929-883d-4dae-958c-3d57ab5b6c16;;;;;;animal"
NO_RESULT = "f2efdae9-efb8-48fb-8a91-eccf79ab4ffb" + ";no cv result" * 6
LABELS = {
    "elk": "1;mammalia;cetartiodactyla;cervidae;cervus;canadensis;elk",
    "striped-skunk": "2;mammalia;carnivora;mephitidae;mephitis;mephitis;striped skunk",
}


def predictions(path):
    return json.loads(path.read_text())["predictions"]


@pytest.mark.parametrize("name", ["ensemble", "classifier-only", "rollups"])
def test_speciesnets_files_keep_every_entry_and_field(command, data, tmp_path, name):
    source = data / "formats" / "speciesnet" / f"{name}.json"
    command("reclassify", source, "--out", tmp_path / "out.json")
    for before, after in zip(predictions(source), predictions(tmp_path / "out.json"), strict=True):
        assert {key: after.get(f"original_{key}", after[key]) for key in before} == before


def test_the_bird_override_needs_no_photo(command, data, tmp_path):
    (counts,) = command(
        "reclassify", data / "formats/speciesnet/rollups.json", "--out", tmp_path / "out.json", "--json"
    )
    changed = [each for each in predictions(tmp_path / "out.json") if "reclassification" in each]
    assert {(each["original_prediction"], each["prediction"].split(";")[-1]) for each in changed} == {(ANIMAL, "bird")}
    assert (counts["refined"], counts["embedded"]) == (2, 0)


@pytest.mark.parametrize(
    ("name", "cause"),
    [("detector-only.json", "no classifications"), ("taxonomy_release.txt", "not JSON"), ("bear.jpg", "not JSON")],
)
def test_other_files_are_refused_with_the_cause(command, data, tmp_path, name, cause):
    with pytest.raises(PanthootError, match=cause):
        command("reclassify", data / "formats" / "speciesnet" / name, "--out", tmp_path / "out.json")
    assert not (tmp_path / "out.json").exists()


def test_real_photos_are_refined_once_embedded_and_a_second_run_changes_nothing(command, data, tmp_path):
    entries = []
    for name, label in LABELS.items():
        shutil.copytree(data / "photos" / "ranch" / name, tmp_path / name)
        for number, photo in enumerate(sorted((tmp_path / name).iterdir())[:40]):
            guess = label if number % 4 else ANIMAL
            entries.append({"filepath": f"{name}\\{photo.name}", "prediction": guess, "prediction_score": 0.9})
    untouched = [
        entries[0] | {"prediction": NO_RESULT},
        entries[0] | {"filepath": "gone.jpg"},
        entries[0] | {"country": "KEN"},
        {"filepath": "failed.jpg", "failures": ["CLASSIFIER"]},
    ]
    (source := tmp_path / "in.json").write_text(json.dumps({"predictions": entries + untouched}))

    (first,) = command("reclassify", source, "--out", (out := tmp_path / "out.json"), "--json")
    refined = [each for each in predictions(out) if "reclassification" in each]
    assert len(refined) == first["refined"] >= 10
    assert all(each["prediction"] == LABELS[each["filepath"].split("\\")[0]] for each in refined)
    assert (predictions(out)[80:], first["embedded"], first["without_photo"]) == (untouched, 80, 1)

    (second,) = command("reclassify", out, "--out", tmp_path / "again.json", "--json")
    assert (second["embedded"], predictions(tmp_path / "again.json")) == (0, predictions(out))
