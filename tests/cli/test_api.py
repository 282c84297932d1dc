"""The Python API takes what people have, and gives names, arrays and JSON."""

import json
from datetime import date, datetime

import numpy as np
import pytest
from PIL import ExifTags, Image
from support.painted import paint, painted_selection, write_clip
from support.samples import ape, column, deliver, other, report
from typer.testing import CliRunner

import panthoot
from panthoot.main import app
from panthoot_cloud.decisions.catalogue import Catalogue
from panthoot_cloud.store.tables import Face

BODY = ("ape", (0.2, 0.1, 0.5, 0.8))
SCENE = paint(BODY, ("face", (0.35, 0.2, 0.15, 0.25)))
OTHER_SCENE = paint(BODY, ("other face", (0.35, 0.2, 0.15, 0.25)))
PIXELS = np.asarray(SCENE)


@pytest.fixture(autouse=True)
def loaded(monkeypatch, tmp_path):
    """The settings of each loading of the models, which are painted ones."""
    each = []
    monkeypatch.setattr(
        "panthoot.api.loading.Selection", lambda chosen: each.append(chosen) or painted_selection(chosen)
    )
    monkeypatch.chdir(tmp_path)
    SCENE.save("scene.png")
    return each


@pytest.fixture
def gallery():
    return panthoot.Gallery({"Fifi": SCENE, "Gremlin": [OTHER_SCENE]})


@pytest.mark.parametrize(
    "given",
    [
        SCENE,
        SCENE.convert("RGBA"),
        SCENE.convert("CMYK"),
        SCENE.quantize(),
        PIXELS,
        PIXELS[None],
        PIXELS / 255,
        PIXELS.astype(np.float32),
        PIXELS.astype(np.int64),
        PIXELS.astype(np.uint16) * 257,
        np.ascontiguousarray(PIXELS[..., ::-1])[..., ::-1],
    ],
)
def test_a_picture_in_any_form_gives_what_its_file_gives(given):
    (of_file,), (in_memory,) = panthoot.process("scene.png"), panthoot.process(given)
    assert in_memory.tracks == of_file.tracks
    assert (of_file.path, of_file.tracks[0].label, len(of_file.face_tracks)) == ("scene.png", "chimpanzee", 1)
    assert (in_memory.path, in_memory.captured_at, in_memory.time_source) == (None, None, None)


def test_grey_pictures_are_embedded_as_their_colour_copies(monkeypatch):
    models = painted_selection(panthoot.api.loading.settings_of({})).current()
    models.face_embedder.embed = lambda pictures: [np.asarray(each, np.float32)[100, 260, :2] for each in pictures]
    monkeypatch.setattr("panthoot.api.faces.models_for", lambda _: models)
    grey = np.asarray(picture := SCENE.convert("L"))
    forms = [picture.convert("RGB"), picture, picture.convert("F"), grey, grey[..., None], grey / 255]
    assert panthoot.embed_faces(forms, crops=True).tolist() == [[grey[100, 260]] * 2] * len(forms)


@pytest.mark.parametrize("suffix", ["jpg", "tif", "webp"])
def test_an_opened_photo_is_turned_upright_once(suffix):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation], exif[ExifTags.Base.DateTime] = 6, "2025:03:03 21:00:00"
    SCENE.transpose(Image.Transpose.ROTATE_90).save(f"turned.{suffix}", exif=exif, quality=95)
    with Image.open(f"turned.{suffix}") as picture:
        of_file, opened = panthoot.process([f"turned.{suffix}", picture])
    assert (opened.width, opened.height) == (of_file.width, of_file.height) == SCENE.size
    assert opened.captured_at == of_file.captured_at == datetime(2025, 3, 3, 21)


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        (PIXELS.transpose(2, 0, 1), r"shape \(3, 360, 640\)"),
        (PIXELS[:0], "no picture"),
        (SCENE.crop((5, 5, 5, 9)), "shows nothing"),
        (PIXELS / 127 - 1, "Do not normalise"),
        (PIXELS * np.nan, "values must lie"),
        (b"\xff\xd8", "not a bytes"),
        (None, "not a NoneType"),
    ],
)
def test_what_is_no_picture_is_refused_with_the_cause(given, cause):
    with pytest.raises(panthoot.PanthootError, match=cause):
        panthoot.process(given)


def test_paths_come_one_or_many_as_text_or_paths(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    for given in ("~/scene.png", tmp_path, [str(tmp_path)], tmp_path.glob("*.png"), np.array([str(tmp_path)])):
        assert [each.path for each in panthoot.process(given)] == [str(tmp_path / "scene.png")]
    assert panthoot.process([]) == []
    assert "cannot open" in panthoot.process("gone.mp4")[0].error


def test_a_report_dumps_as_the_command_prints_it(tmp_path):
    write_clip(tmp_path / "1.mp4", [SCENE] * 4)
    (found,) = panthoot.process("1.mp4")
    printed = CliRunner().invoke(app, ["process", "1.mp4", "--json"]).stdout
    assert json.loads(printed) == found.to_dict()
    assert found.to_dict()["tracks"][0]["faces"][0].keys() == {"t", "box", "score", "face_track"}
    (track,) = json.loads(found.to_json(vectors=True))["tracks"]
    assert (track["face_tracks"][0]["vector"], track["species_vector"]) == ([1, 0], [1, 0, 0])


def test_a_gallery_names_photos_pictures_face_tracks_and_vectors(gallery):
    (face,) = panthoot.process("scene.png")[0].face_tracks
    vectors = panthoot.embed_faces([SCENE, OTHER_SCENE])
    for given in ("scene.png", SCENE, PIXELS, face, [face], face.vector, vectors[:1], 3 * vectors[0].astype(float)):
        (answer,) = gallery.identify(given)
        assert (answer.individual, [each.individual for each in answer.candidates]) == ("Fifi", ["Fifi", "Gremlin"])
    answers = panthoot.identify(vectors, gallery={"Gremlin": vectors[1], "Fifi": face})
    assert [json.loads(each.to_json())["candidates"][0]["individual"] for each in answers] == ["Fifi", "Gremlin"]
    assert (gallery.identify([]), panthoot.embed_faces([]).shape) == ([], (0, 2))


def test_doubt_gives_no_name(gallery):
    (small,) = gallery.identify(panthoot.FaceTrack(None, 20, "faces-1", np.array([1, 0], np.float32)))
    (faceless,) = gallery.identify(paint())
    assert (small.decision, small.individual, small.candidates[0].individual) == ("unsure", None, "Fifi")
    assert (faceless.decision, faceless.individual, faceless.error[:13]) == ("unsure", None, "no ape's face")


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda gallery: gallery.identify(np.ones(5)), "has 2 values"),
        (lambda gallery: gallery.identify(np.zeros(2)), "not zero"),
        (lambda gallery: gallery.identify(panthoot.FaceTrack(None, 99, "faces-2", np.ones(2))), "Another embedder"),
        (lambda gallery: panthoot.identify(SCENE, gallery, matcher="knn"), "Give matcher to"),
        (lambda _: panthoot.embed_faces([SCENE, paint()]), "Picture 1: no ape's face"),
        (lambda _: panthoot.Gallery({"Fifi": []}), "Fifi: there is no face"),
        (lambda _: panthoot.Gallery({"Fifi": "gone.jpg"}), "Fifi: gone.jpg: cannot open"),
        (lambda _: panthoot.Gallery([SCENE]), "a folder, or of a dictionary"),
        (lambda _: panthoot.process(SCENE, specieslist="europe"), "Bad setting specieslist"),
        (lambda _: panthoot.HQ("nowhere"), "There is no HQ"),
    ],
)
def test_a_mistake_is_named(gallery, call, cause):
    with pytest.raises(panthoot.PanthootError, match=cause):
        call(gallery)


def test_models_are_loaded_once_and_again_when_their_list_is_edited(loaded, tmp_path):
    panthoot.process(SCENE, sample_seconds=2)
    panthoot.identify(SCENE, {"Fifi": panthoot.embed_faces(SCENE)}, matcher="knn")
    assert len(loaded) == 1
    for order in ("primates", "primates", "carnivora"):
        (tmp_path / "site.csv").write_text(f"name,class,order,family,genus,species\nit,mammalia,{order},,,\n")
        panthoot.process(SCENE, species_list=tmp_path / "site.csv")
    assert len(loaded) == 3


def test_hq_gives_flat_rows_with_names_in_order_of_time(any_store, database_url, tmp_path):
    deliver(any_store, report(2, other(), other(label="blank")), report(1, ape([1, 0])), report(3))
    Catalogue(any_store, "ann").name(column(any_store, Face.id), "Fifi")
    hq = panthoot.HQ(str(tmp_path / "hq"), database=database_url)
    assert [(row["label"], row["individual"], row["confirmed_by"], row["taken_at"]) for row in hq.sightings()] == [
        ("chimpanzee", "Fifi", "ann", datetime(2026, 1, 2)),
        ("deer", None, None, datetime(2026, 1, 3)),
    ]
    assert [row["sightings"] for row in hq.media(start="2026-01-03", end=date(2026, 1, 4))] == [1, 0]
    assert [(row["name"], row["confirmed_faces"]) for row in hq.individuals()] == [("Fifi", 1)]
    with pytest.raises(panthoot.PanthootError, match="Bad option start"):
        hq.sightings(start="March")


def test_an_imported_catalogue_is_read_back_with_ages_and_mothers(tmp_path):
    (tmp_path / "sheet.csv").write_text("name,sex,born,died,mother\nFifi,F,1958,2004,\nFlint,M,1990,1992,Fifi\n")
    CliRunner().invoke(app, ["hq", "catalogue", "sheet.csv", "--data", "hq"], catch_exceptions=False)
    rows = [(row["name"], row["age_class"], row["born"], row["mother"]) for row in panthoot.HQ("hq").individuals()]
    assert rows == [("Fifi", "elderly", "1958", None), ("Flint", "infant", "1990", "Fifi")]
