import pytest
from sqlalchemy import select
from support.painted import face_embedder
from support.samples import ape, deliver, portrait, report

from panthoot_cloud.decisions.catalogue import Catalogue
from panthoot_cloud.decisions.changes import undo
from panthoot_cloud.errors import RefusedError
from panthoot_cloud.individuals.galleries import Galleries
from panthoot_cloud.individuals.identifier import Identifier
from panthoot_cloud.store.tables import Action, Face
from panthoot_cloud.web.views import Viewer

FIFI, GOBLIN = [1, 0], [0, 1]


class Hq:
    def __init__(self, store):
        self.store = store
        self.catalogue = Catalogue(store, "ada")
        self.identifier = Identifier(store, face_embedder(), Galleries("fitted"))

    def faces(self):
        self.identifier.catch_up()
        with self.store.reading() as session:
            return Viewer(session).faces(session.scalars(select(Face).order_by(Face.id)))

    def states(self):
        return [f"{face.state} {face.individual.name}" if face.individual else face.state for face in self.faces()]


@pytest.fixture
def hq(any_store):
    """Two sightings each of two apes: faces 1 and 2, and 3 and 4."""
    deliver(any_store, *(report(number, ape(who)) for number, who in enumerate([FIFI, FIFI, GOBLIN, GOBLIN])))
    return Hq(any_store)


def test_strangers_are_grouped_and_one_name_reaches_earlier_sightings(hq):
    assert [(face.state, face.group) for face in hq.faces()] == [("new", 1), ("new", 1), ("new", 3), ("new", 3)]
    hq.catalogue.name([1], "Fifi")
    assert hq.states() == ["confirmed Fifi", "known Fifi", "new", "new"]


def test_an_automatic_name_never_feeds_the_gallery(hq):
    hq.catalogue.name([1], "Fifi")
    deliver(hq.store, report(8, ape([1, 0.4])), report(9, ape([1, 0.8])))
    assert hq.states()[4:] == ["known Fifi", "unsure"]
    hq.catalogue.confirm([5], 1)
    assert hq.states()[4:] == ["confirmed Fifi", "known Fifi"]


def test_a_rejected_name_is_not_given_again_even_after_a_merge(hq):
    hq.catalogue.name([1], "Fifi")
    hq.catalogue.name([3], "Goblin")
    hq.catalogue.reject([2], 1)
    assert hq.states()[1] == "new"
    hq.catalogue.merge(1, into=2)
    assert hq.states() == ["confirmed Goblin", "new", "confirmed Goblin", "known Goblin"]


def test_splitting_renaming_and_undoing_reach_every_record_and_are_logged(hq):
    hq.catalogue.name([1, 3], "Fifi")
    hq.catalogue.split(1, [3], "Goblin")
    hq.catalogue.rename(2, "Freud")
    hq.catalogue.mark_unidentifiable([2])
    assert hq.states() == ["confirmed Fifi", "unidentifiable", "confirmed Freud", "known Freud"]
    for _ in range(3):
        undo(hq.store, "ada")
    assert hq.states() == ["confirmed Fifi", "known Fifi"] * 2
    with hq.store.reading() as session:
        log = session.execute(select(Action.kind, Action.undone, Action.actor).order_by(Action.id)).all()
    assert log[:2] + log[-1:] == [("name", False, "ada"), ("split", True, "ada"), ("undo", False, "ada")]


def test_an_action_that_a_later_one_builds_on_cannot_be_undone_first(hq):
    named = hq.catalogue.name([1], "Fifi")
    hq.catalogue.confirm([2], 1)
    with pytest.raises(RefusedError, match="builds on this one"):
        undo(hq.store, "ada", named.id)


def test_two_faces_in_one_frame_are_never_one_individual(hq):
    hq.catalogue.name([1], "Fifi")
    deliver(hq.store, report(9, ape([1, 0.2]), ape(FIFI), ape(FIFI, times=[5.0])))
    assert hq.states()[4:] == ["new", "known Fifi", "known Fifi"]
    with pytest.raises(RefusedError, match="in one frame"):
        hq.catalogue.confirm([5, 6], 1)
    hq.catalogue.confirm([5], 1)
    assert hq.states()[4:] == ["confirmed Fifi", "new", "known Fifi"]


def test_a_photo_is_enrolled_once_and_under_one_name(hq):
    for name in ("Fifi", " fifi "):
        hq.catalogue.enrol([(name, portrait(1, FIFI))], "chimpanzee")
    with pytest.raises(RefusedError, match="enrolled as Fifi"):
        hq.catalogue.enrol([("Goblin", portrait(2, GOBLIN)), ("Goblin", portrait(1, FIFI))], "chimpanzee")
    assert hq.states() == ["known Fifi", "known Fifi", "new", "new", "confirmed Fifi"]


@pytest.mark.parametrize("name", ["", " ", "FIFI", "a\0b", "x" * 101])
def test_a_bad_or_taken_name_is_refused(store, name):
    deliver(store, report(1, ape(FIFI), ape(GOBLIN)))
    Catalogue(store, "ada").name([1], "Fifi")
    with pytest.raises(RefusedError, match="name"):
        Catalogue(store, "ada").name([2], name)
