import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sqlalchemy import select
from support.samples import ape, column, deliver, face_picture, jpeg, report, taxon

from panthoot_cloud.decisions.catalogue import Catalogue
from panthoot_cloud.decisions.changes import changing, undo
from panthoot_cloud.store import Store
from panthoot_cloud.store.tables import Face, Sighting
from panthoot_cloud.store.tables.base import columns_of
from panthoot_cloud.store.tables.decisions import SightingDecisions
from panthoot_cloud.store.tables.findings import SightingFindings
from panthoot_core.protocol.findings import Observation
from panthoot_core.settings import Settings
from panthoot_core.vision.boxes import Box


def at(place, times=(0.0, 1.0), vector=(1, 0), *, face=True):
    """An ape at one of five places, which do not overlap."""
    track = ape(np.array(vector), times)
    boxes = tuple(Observation(t, Box(0.2 * place, 0.2, 0.18, 0.5), 0.75) for t in times)
    faces = (track.face_tracks[0].model_copy(update={"boxes": boxes}),) if face else ()
    return track.model_copy(update={"boxes": boxes, "face_tracks": faces})


def sightings(store):
    """By place: the id, the label and who it is."""
    with store.reading() as session:
        return sorted(
            (
                round(each.boxes[0].box.x * 5),
                each.id,
                each.label,
                [f.individual and f.individual.name for f in each.faces],
            )
            for each in session.scalars(select(Sighting))
        )


def test_decisions_follow_their_animals_whatever_the_order_and_the_times_of_the_looks(any_store):
    deliver(any_store, report(1, at(0), at(1), at(2)))
    (catalogue := Catalogue(any_store, "ada")).name([1], "Fifi")
    catalogue.correct([2], taxon("gorilla"))
    later = [at(place, (0.4, 1.4), (1, 0, 0)) for place in (3, 1, 0)]
    deliver(any_store, report(1, *later, revision=2, space="faces-2"))
    expected = [(0, 1, "chimpanzee", ["Fifi"]), (1, 2, "gorilla", [None]), (3, 4, "chimpanzee", [None])]
    assert sightings(any_store) == expected
    undo(any_store, "ada")
    undo(any_store, "ada")
    assert [(label, who) for *_, label, who in sightings(any_store)] == [("chimpanzee", [None])] * 3


def test_what_a_person_saw_stays_when_the_new_models_miss_it(any_store):
    deliver(any_store, report(1, at(0), at(1)), face_picture(1))
    Catalogue(any_store, "ada").name([1], "Fifi")
    Catalogue(any_store, "ada").name([2], "Flo")
    deliver(any_store, report(1, at(4), at(1, face=False), revision=2))
    deliver(any_store, face_picture(1, "other face").model_copy(update={"revision": 2}))
    assert [(place, who) for place, _, _, who in sightings(any_store)] == [(0, ["Fifi"]), (1, ["Flo"]), (4, [None])]
    with any_store.reading() as session:
        assert session.scalars(select(Face.jpeg).order_by(Face.id)).all() == [jpeg(), None, jpeg("other face")]


def test_two_fragments_of_one_animal_become_one_sighting(any_store):
    deliver(any_store, report(1, at(0, (0.0, 1.0)), at(0, (8.0, 9.0))))
    Catalogue(any_store, "ada").name([1, 2], "Fifi")
    deliver(any_store, report(1, at(0, (0.0, 4.0, 9.0)), revision=2))
    assert [who for *_, who in sightings(any_store)] == [["Fifi", "Fifi"]]


DECISIONS = {"corrected_label": "gorilla", "corrected_lineage": ["mammalia"], "private": False, "details": {"count": 2}}
"""A value for each column in which people decide something about a sighting."""

LATER = {
    "found again": [at(0, (0.0, 1.0)), at(0, (8.0, 9.0))],
    "missed": [],
    "joined with a fragment": [at(0, (0.0, 4.0, 9.0))],
}


def test_every_column_of_a_sighting_has_one_author():
    found, decided = set(columns_of(SightingFindings)), set(columns_of(SightingDecisions))
    labels = {"label", "lineage", "stage", "stage_score", "history"}
    hqs = {"id", "media_id", "camera_id", "taken_at", "spot_id", "held", *labels}
    assert sorted(Sighting.__table__.columns.keys()) == sorted([*found, *decided, *hqs])
    assert decided == {*DECISIONS, "corrected_by", "individual_id", "named_by"}  # test_naming.py follows a name


@pytest.mark.parametrize("later", LATER)
@pytest.mark.parametrize("name", DECISIONS)
def test_any_one_decision_outlasts_a_new_analysis(store, name, later):
    deliver(store, report(1, *LATER["found again"]))
    with changing(store, "ada") as change:
        change.set(change.session.get(Sighting, 2), **{name: DECISIONS[name]})
        change.commit("correct", "decided")
    deliver(store, report(1, *LATER[later], revision=2))
    assert column(store, getattr(Sighting, name)).count(DECISIONS[name]) == 1
    undo(store, "ada")
    assert set(column(store, getattr(Sighting, name))) == {None}


def test_joined_fragments_keep_the_decisions_of_both_and_conflicting_ones_stay_apart(any_store):
    deliver(any_store, report(1, *(at(0, (t, t + 1)) for t in (0.0, 4.0, 8.0))))
    with changing(any_store, "ada") as change:
        change.set(change.session.get(Sighting, 1), private=False)
        change.commit("clear", "cleared")
    Catalogue(any_store, "ada").correct([2], taxon("gorilla"))
    Catalogue(any_store, "ada").correct([3], taxon("leopard"))
    deliver(any_store, report(1, at(0, (0.0, 4.0, 9.0)), revision=2))
    with any_store.reading() as session:
        kept = [(each.label, each.private) for each in session.scalars(select(Sighting).order_by(Sighting.id))]
    assert kept == [("gorilla", False), ("leopard", None)]


def test_a_carried_infants_face_never_becomes_its_mothers_own(store):
    mother = at(0)
    deliver(store, report(1, mother.model_copy(update={"face_tracks": mother.face_tracks + at(1).face_tracks})))
    Catalogue(store, "ada").name([2], "Flint")
    deliver(store, report(1, at(0, face=False), revision=2))
    assert (column(store, Face.is_own), column(store, Sighting.stage)) == ([False], [None])


ANALYSES = st.lists(st.tuples(st.integers(0, 4), st.booleans()), max_size=4, unique_by=lambda each: each[0])


@given(st.lists(st.tuples(ANALYSES, st.integers(0, 9)), min_size=2, max_size=4))
@settings(max_examples=25)
def test_no_run_of_analyses_doubles_an_animal_or_loses_a_name(tmp_path_factory, rounds):
    with Store.open(Settings(data=tmp_path_factory.mktemp("hq"))) as store:
        named = {}
        for revision, (found, choice) in enumerate(rounds, 1):
            deliver(store, report(1, *(at(place, face=face) for place, face in found), revision=revision))
            now = sightings(store)
            assert [place for place, *_ in now] == sorted({*dict(found), *named})
            assert {place: who[0] for place, _, _, who in now if any(who)} == named
            if unnamed := [(place, number) for place, number, _, who in now if who == [None]]:
                place, number = unnamed[choice % len(unnamed)]
                with store.reading() as session:
                    face = session.get(Sighting, number).faces[0].id
                Catalogue(store, "ada").name([face], named.setdefault(place, f"ape {place}"))
