import queue

import pytest
from support.servers import eventually, running
from support.tiny import tiny_bundle

from panthoot_agent.updates import download
from panthoot_agent.updates.updater import MAX_ATTEMPTS, Updater
from panthoot_cloud.stations.rollouts import Rollouts
from panthoot_core.inference.installed_bundles import InstalledBundles
from panthoot_core.protocol.messages import Assignment, Fetch
from panthoot_core.settings import Settings

BALLAST = 200_000


@pytest.fixture
def published(store, tmp_path):
    bundle = tiny_bundle(tmp_path / "new", ballast=BALLAST)
    (rollouts := Rollouts(store, Settings(data=tmp_path / "hq"))).publish(bundle, [], "ada")
    return rollouts, bundle


@pytest.fixture
def installed_bundles(tmp_path):
    return InstalledBundles(Settings(data=tmp_path / "station"))


def update(installed_bundles, published, test=print, link=lambda asked, answer: [answer]):
    """Gives what was asked for. `link` says what arrives in answer to each request."""
    (rollouts, bundle), asked = published, []

    def send(fetch):
        asked.append(fetch)
        for chunk in link(asked, rollouts.chunk("north", fetch)):
            updater.receive(chunk)

    updater = Updater(installed_bundles, test, send, pinned=False)
    updater.assign(assignment := Assignment(rollout=1, bundle=bundle.id))
    with running(updater.run):
        eventually(lambda: installed_bundles.state().answered == assignment)
    return asked


def test_only_what_is_new_is_fetched_from_where_it_broke_off(installed_bundles, published, tmp_path):
    bundle = published[1]
    installed_bundles.install(tiny_bundle(tmp_path / "old"), print)
    installed_bundles.downloads.mkdir()
    start = (bundle.folder / "ballast").read_bytes()[:150_000]
    (installed_bundles.downloads / bundle.manifest.files["ballast"].sha256).write_bytes(start)
    asked = update(installed_bundles, published)
    assert {fetch.file for fetch in asked} == {"manifest.json", "ballast"}
    assert min(fetch.offset for fetch in asked if fetch.file == "ballast") == len(start)
    assert installed_bundles.state().history[-1].id == bundle.id


def test_lost_and_doubled_chunks_do_no_harm(installed_bundles, published, monkeypatch):
    monkeypatch.setattr(download, "FIRST_PATIENCE_SECONDS", 0.01)
    update(installed_bundles, published, link=lambda asked, answer: [answer] * (len(asked) % 3))
    assert (installed_bundles.state().history[-1].id, installed_bundles.state().failure) == (published[1].id, None)


def test_any_error_in_the_test_keeps_the_old_bundle(installed_bundles, published):
    update(installed_bundles, published, test=lambda _: queue.SimpleQueue().get_nowait())
    assert (installed_bundles.state().history, installed_bundles.state().failure) == ((), "Empty")


def test_a_bundle_that_keeps_killing_the_station_is_given_up(installed_bundles, published):
    for _ in range(MAX_ATTEMPTS):
        installed_bundles.count_attempt()
    update(installed_bundles, published, test=pytest.fail)
    assert (installed_bundles.state().history, "crashed 3 times" in installed_bundles.state().failure) == ((), True)


def test_a_station_can_read_nothing_but_its_assigned_bundle(published):
    rollouts, bundle = published
    outside = rollouts.chunk("north", Fetch(bundle=bundle.id, file="../../hq.db", offset=0, length=100))
    assert (outside.content, outside.refusal) == (b"", "the bundle has no such file")
    rollouts.withdraw([])
    assert rollouts.chunk("north", Fetch(bundle=bundle.id, file="ballast", offset=0, length=100)) is None
