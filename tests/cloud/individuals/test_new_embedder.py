from sqlalchemy import select
from support.painted import face_embedder
from support.samples import ape, deliver, face_picture, media_id, report

from panthoot_cloud.decisions.catalogue import Catalogue
from panthoot_cloud.individuals.galleries import Galleries
from panthoot_cloud.individuals.identifier import Identifier
from panthoot_cloud.individuals.reembedding import lacking_pictures
from panthoot_cloud.store.tables import Face, Match

NEW = face_embedder("faces-2", ["deer"])
"""Its vectors have another length, so comparing the two spaces would raise."""


def matches(store, embedder):
    Identifier(store, embedder, Galleries("fitted")).catch_up()
    with store.reading() as session:
        rows = session.execute(select(Face.id, Match.individual_id).join(Match)).all()
    return store.state().face_space, dict(rows)


def test_hq_switches_only_once_no_individual_would_be_lost(any_store, caplog):
    deliver(any_store, report(1, ape([1, 0])), face_picture(1), report(2, ape([0, 1])))
    deliver(any_store, report(3, ape([0, 1])), face_picture(3, "other face"))
    Catalogue(any_store, "ada").name([1], "Fifi")
    Catalogue(any_store, "ada").name([2], "Goblin")
    assert matches(any_store, face_embedder()) == matches(any_store, NEW) == ("faces-1", {3: 2})
    assert "no stored crop shows Goblin" in caplog.text
    with any_store.reading() as session:
        assert lacking_pictures(session, "faces-2") == {"north": [media_id(2)]}

    deliver(any_store, face_picture(2, "other face"))
    assert matches(any_store, NEW) == ("faces-2", {3: 2})


def test_a_station_on_another_embedder_is_matched_from_its_crops_and_never_its_vectors(any_store):
    deliver(any_store, report(1, ape([1, 0])))
    Catalogue(any_store, "ada").name([1], "Fifi")
    deliver(any_store, report(2, ape([1, 0]), space="older"), report(3, ape([0, 1]), space="older"))
    assert matches(any_store, face_embedder()) == ("faces-1", {})
    deliver(any_store, face_picture(2, "other face"), face_picture(3))
    assert matches(any_store, face_embedder()) == ("faces-1", {2: None, 3: 1})
