import pytest
from support.deployment import Camp
from support.threaded_link import Outpost, listening

from panthoot_agent.health import mount
from panthoot_agent.inbox import watcher
from panthoot_agent.link import uplink


@pytest.fixture
def full(request):
    return request.config.getoption("--full")


@pytest.fixture
def camp(tmp_path):
    with Camp(tmp_path) as made:
        yield made


@pytest.fixture
def hq(request, mosquitto):
    """On SQLite, and for a test that takes `database` on PostgreSQL too."""
    store = request.getfixturevalue("any_store" if "database" in request.fixturenames else "store")
    with listening(store, mosquitto.broker):
        yield store


@pytest.fixture
def outpost(tmp_path, mosquitto, monkeypatch):
    monkeypatch.setattr(uplink, "FIRST_RETRY_SECONDS", 0.2)
    monkeypatch.setattr(watcher, "EMPTY_SECONDS", 0.05)
    monkeypatch.setattr(mount, "CHECK_SECONDS", 0.05)
    return Outpost(tmp_path / "north", mosquitto.broker, station="north")
