import queue

import pytest
from servers import eventually, running
from tiny import tiny_bundle

from panthoot_agent import download
from panthoot_agent.updater import MAX_ATTEMPTS, Updater
from panthoot_cloud.rollouts import Rollouts
from panthoot_core.messages import Assignment, Fetch
from panthoot_core.settings import Settings
from panthoot_core.shelf import Shelf

BALLAST = 200_000


@pytest.fixture
def published(store, tmp_path):
    bundle = tiny_bundle(tmp_path / "new", ballast=BALLAST)
    (rollouts := Rollouts(store, Settings(data=tmp_path / "hq"))).publish(bundle, [], "ada")
    return rollouts, bundle


@pytest.fixture
def shelf(tmp_path):
    return Shelf(Settings(data=tmp_path / "station"))


def update(shelf, published, test=print, link=lambda asked, answer: [answer]):
    """Gives what was asked for. `link` says what arrives in answer to each request."""
    (rollouts, bundle), asked = published, []

    def send(fetch):
        asked.append(fetch)
        for chunk in link(asked, rollouts.chunk("north", fetch)):
            updater.receive(chunk)

    updater = Updater(shelf, test, send, pinned=False)
    updater.assign(assignment := Assignment(rollout=1, bundle=bundle.id))
    with running(updater.run):
        eventually(lambda: shelf.state().answered == assignment)
    return asked


def test_only_what_is_new_is_fetched_from_where_it_broke_off(shelf, published, tmp_path):
    bundle = published[1]
    shelf.install(tiny_bundle(tmp_path / "old"), print)
    shelf.downloads.mkdir()
    start = (bundle.folder / "ballast").read_bytes()[:150_000]
    (shelf.downloads / bundle.manifest.files["ballast"].sha256).write_bytes(start)
    asked = update(shelf, published)
    assert {fetch.file for fetch in asked} == {"manifest.json", "ballast"}
    assert min(fetch.offset for fetch in asked if fetch.file == "ballast") == len(start)
    assert shelf.state().history[-1].id == bundle.id


def test_lost_and_doubled_chunks_do_no_harm(shelf, published, monkeypatch):
    monkeypatch.setattr(download, "FIRST_PATIENCE_SECONDS", 0.01)
    update(shelf, published, link=lambda asked, answer: [answer] * (len(asked) % 3))
    assert (shelf.state().history[-1].id, shelf.state().failure) == (published[1].id, None)


def test_any_error_in_the_test_keeps_the_old_bundle(shelf, published):
    update(shelf, published, test=lambda _: queue.SimpleQueue().get_nowait())
    assert (shelf.state().history, shelf.state().failure) == ((), "Empty")


def test_a_bundle_that_keeps_killing_the_station_is_given_up(shelf, published):
    for _ in range(MAX_ATTEMPTS):
        shelf.count_attempt()
    update(shelf, published, test=pytest.fail)
    assert (shelf.state().history, "crashed 3 times" in shelf.state().failure) == ((), True)


def test_a_station_can_read_nothing_but_its_assigned_bundle(published):
    rollouts, bundle = published
    outside = rollouts.chunk("north", Fetch(bundle=bundle.id, file="../../hq.db", offset=0, length=100))
    assert (outside.content, outside.refusal) == (b"", "the bundle has no such file")
    rollouts.withdraw([])
    assert rollouts.chunk("north", Fetch(bundle=bundle.id, file="ballast", offset=0, length=100)) is None
