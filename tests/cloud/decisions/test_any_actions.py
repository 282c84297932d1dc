"""Whatever people do to the catalogue, in whatever order."""

from contextlib import suppress
from itertools import combinations
from pathlib import Path
from tempfile import TemporaryDirectory

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule
from sqlalchemy import delete, select
from support.painted import face_embedder
from support.samples import ape, deliver, portrait, report

from panthoot_cloud.decisions.catalogue import Catalogue
from panthoot_cloud.decisions.changes import undo
from panthoot_cloud.errors import RefusedError
from panthoot_cloud.individuals.galleries import Galleries
from panthoot_cloud.individuals.identifier import Identifier
from panthoot_cloud.store import Store
from panthoot_cloud.store.tables import Face, Individual, Match
from panthoot_cloud.web.views import Viewer
from panthoot_core.settings import Settings

LOOKS = [[1, 0], [1, 0.3], [0, 1], [0.3, 1], [-1, 0]]

faces = st.sets(st.integers(1, 8), min_size=1, max_size=2)
choices = st.integers(0, 5)
names = st.sampled_from(["Fifi", "Goblin", "Flo", "Mike"])


class AnyActions(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = TemporaryDirectory()
        self.start()
        deliver(self.store, *(report(n, ape(LOOKS[n]), ape(LOOKS[n + 1])) for n in range(4)))
        self.history = []
        self.act(Catalogue.name, {1}, "Fifi")
        self.act(Catalogue.name, {5}, "Goblin")

    def start(self):
        self.store = Store.open(Settings(data=Path(self.folder.name)))
        self.galleries = Galleries("fitted")
        self.identifier = Identifier(self.store, face_embedder(), self.galleries)

    def teardown(self):
        self.store.engine.dispose()
        self.folder.cleanup()

    def state(self):
        """Everything that a user can see: people's verdicts, and the machine's matches and groups."""
        self.identifier.catch_up()
        with self.store.reading() as session:
            standing = select(Face).where(Face.verdict.is_distinct_from("withdrawn")).order_by(Face.id)
            rejections = [face.rejected for face in session.scalars(standing)]
            return Viewer(session).individuals(), Viewer(session).faces(session.scalars(standing)), rejections

    def act(self, action, *arguments):
        before = self.state()
        try:
            self.history.append((action(Catalogue(self.store, "ada"), *arguments).id, before))
        except RefusedError:
            assert self.state() == before

    def someone(self, choice):
        with self.store.reading() as session:
            ids = session.scalars(select(Individual.id).where(~Individual.retired).order_by(Individual.id)).all()
        return ids[choice % len(ids)] if ids else 1

    @rule(name=names, number=st.integers(0, 4))
    def enrol(self, name, number):
        self.act(Catalogue.enrol, [(name, portrait(number, LOOKS[number]))], "chimpanzee")

    @rule(faces=faces, who=choices, action=st.sampled_from([Catalogue.confirm, Catalogue.reject]))
    def judge(self, faces, who, action):
        self.act(action, faces, self.someone(who))

    @rule(faces=faces)
    def give_up(self, faces):
        self.act(Catalogue.mark_unidentifiable, faces)

    @rule(faces=faces, name=names)
    def name(self, faces, name):
        self.act(Catalogue.name, faces, name)

    @rule(who=choices, name=names)
    def rename(self, who, name):
        self.act(Catalogue.rename, self.someone(who), name)

    @rule(who=choices, into=choices)
    def merge(self, who, into):
        self.act(Catalogue.merge, self.someone(who), self.someone(into))

    @rule(who=choices, name=names)
    def split(self, who, name):
        with self.store.reading() as session:
            first = session.scalars(select(Face.id).filter_by(individual_id=self.someone(who)).limit(1)).all()
        self.act(Catalogue.split, self.someone(who), first, name)

    @rule()
    def undo_restores_the_earlier_state(self):
        if self.history:
            action, before = self.history.pop()
            undo(self.store, "ada", action)
            assert self.state() == before

    @rule(action=st.integers(1, 8))
    def undo_out_of_turn(self, action):
        with suppress(RefusedError):
            undo(self.store, "ada", action)
            self.history.clear()

    @rule()
    def a_restart_that_forgets_every_match_reaches_the_same(self):
        before = self.state()
        with self.store.writing() as session:
            session.execute(delete(Match))
        self.store.engine.dispose()
        self.start()
        assert self.state() == before

    @invariant()
    def the_index_holds_exactly_the_confirmed_faces(self):
        individuals, seen, _ = self.state()
        with self.store.reading() as session:
            indexed = self.galleries.of(session, "chimpanzee", face_embedder().entry).faces.individuals.tolist()
            assert indexed == [face.individual.id for face in seen if face.state == "confirmed"]
        assert len({each.name for each in individuals}) == len(individuals)

    @invariant()
    def no_name_breaks_a_rule(self):
        _, seen, rejections = self.state()
        for face, rejected in zip(seen, rejections, strict=True):
            assert face.state != "pending"
            assert bool(face.individual) == (face.state in ("known", "confirmed"))
            assert not {each.id for each in (face.individual, *face.candidates) if each} & set(rejected or ())
        for one, other in combinations(seen[:8], 2):
            if (one.id + 1) // 2 == (other.id + 1) // 2:  # in one frame
                assert not one.individual or one.individual != other.individual
                assert not one.group or one.group != other.group


TestAnyActions = AnyActions.TestCase
TestAnyActions.settings = settings(max_examples=20, stateful_step_count=15)
