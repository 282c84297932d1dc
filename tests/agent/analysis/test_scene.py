import gc
from types import SimpleNamespace

import numpy as np
from PIL import Image
from support.painted import face_embedder, paint, painted_models
from support.samples import taxon

from panthoot_agent.analysis.scene import Scene
from panthoot_core.media import Frame
from panthoot_core.vision import vectors
from panthoot_core.vision.pictures import from_jpeg

MOTHER = ("ape", (0.3, 0.1, 0.35, 0.85)), ("face", (0.42, 0.13, 0.1, 0.2))
INFANT = ("other ape", (0.35, 0.5, 0.15, 0.35)), ("other face", (0.39, 0.52, 0.05, 0.1))


def watch(pictures):
    scene = Scene(painted_models())
    for t, picture in enumerate(pictures):
        scene.look(Frame.of(float(t), picture))
    return scene.finish()


def faces(followed):
    """For each track, the colours of its face tracks."""
    return [
        [("face", "other face")[vectors.unpack(face.vector).argmax()] for face in each.track.face_tracks]
        for each in followed
    ]


def test_an_ape_is_one_track_with_its_face_at_every_look():
    (ape,) = watch([paint(*MOTHER)] * 6)
    (face,) = ape.track.face_tracks
    assert (ape.track.label, len(ape.track.boxes), len(face.boxes)) == ("chimpanzee", 6, 6)
    assert face_embedder().embed([from_jpeg(ape.face_jpegs[0])]).argmax() == 0


def test_a_face_that_is_known_well_is_sought_less_often_but_an_infant_is_still_noticed():
    (mother,) = watch([paint(*MOTHER)] * 20 + [paint(*MOTHER, INFANT[1])] * 4)
    assert faces([mother]) == [["face", "other face"]]
    assert [box.t for box in mother.track.face_tracks[0].boxes] == [*range(8), 9, 12, 15, 18, 21]


def test_a_carried_infant_with_a_box_of_its_own_gets_its_face():
    assert faces(watch([paint(*MOTHER, *INFANT)] * 3)) == [["face"], ["other face"]]


def test_an_infant_without_a_box_is_listed_after_its_mother_even_if_seen_longer():
    pictures = [paint(MOTHER[0], INFANT[1])] * 3 + [paint(*MOTHER, INFANT[1])]
    assert faces(watch(pictures)) == [["face", "other face"]]


def test_two_apes_that_cross_keep_their_faces():
    def walker(body, face, x, y):
        return (body, (x, y, 0.16, 0.5)), (face, (x + 0.05, y + 0.03, 0.06, 0.11))

    followed = watch(
        paint(*walker("ape", "face", 0.08 * t, 0.1), *walker("other ape", "other face", 0.8 - 0.08 * t, 0.3))
        for t in range(11)
    )
    assert faces(followed) == [["face"], ["other face"]]
    assert [round(each.track.boxes[-1].box.x, 1) for each in followed] == [0.8, 0]


def test_a_face_track_whose_crops_disagree_is_split():
    (ape,) = watch([paint(*MOTHER), paint(*MOTHER), paint(MOTHER[0], ("other face", MOTHER[1][1]))])
    assert [[box.t for box in face.boxes] for face in ape.track.face_tracks] == [[0, 1], [2]]


def test_no_face_is_sought_on_other_animals():
    (deer,) = watch([paint(("deer", MOTHER[0][1]), MOTHER[1])])
    assert (deer.track.label, deer.track.face_tracks) == ("deer", ())


def test_a_person_is_blurred_in_every_picture_and_never_embedded():
    picture = paint(("ape", (0.2, 0.1, 0.3, 0.8)), ("person", (0.4, 0.3, 0.2, 0.6)), ("face", (0.43, 0.32, 0.04, 0.08)))
    ape, person = watch([picture])
    assert (person.track.kind, person.track.species_vector) == ("person", None)
    assert faces([ape, person]) == [[], []]
    for shown in (ape.jpeg, person.jpeg):
        assert np.abs(np.asarray(from_jpeg(shown), int) - (0, 0, 200)).max(axis=2).min() > 40


def test_pictures_held_do_not_grow_with_a_clips_length():
    def held():
        gc.collect()
        return sum(type(thing) is Image.Image for thing in gc.get_objects())

    scene, visit, counts = Scene(painted_models()), [paint(*MOTHER)] * 4 + [paint()] * 6, []
    for start in range(0, 40, 10):
        for t, picture in enumerate(visit, start):
            scene.look(Frame.of(float(t), picture))
        counts.append(held())
    assert len(scene.finish()) == 4
    assert len(set(counts)) == 1


def test_a_bundles_classifier_gives_the_top_five_and_the_sites_list_fences_it():
    models = painted_models()
    entry = SimpleNamespace(taxa=(taxon("lion"), taxon("roe deer")), size=(480, 480))
    models.species_classifier = SimpleNamespace(entry=entry, classify=lambda _: np.array([[0.9, 0.1]]))
    (scene := Scene(models)).look(Frame.of(0.0, paint(("deer", MOTHER[0][1]))))
    (followed,) = scene.finish()
    assert (followed.track.label, followed.track.top_five[0]) == ("mammal", (taxon("lion"), 0.9))
