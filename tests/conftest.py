import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, settings
from support import servers

from panthoot_cloud.store import Store
from panthoot_core.bundles.starter import install_starter
from panthoot_core.engines.backend import Backend
from panthoot_core.engines.cache import EngineCache
from panthoot_core.inference.models import Models
from panthoot_core.settings import Settings

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=50, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

DATA = Path(os.environ.get("PANTHOOT_TEST_DATA", Path(__file__).parents[2] / "shared" / "data")).absolute()
STARTER = Settings().starter


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="Run the trials of tests/field at their full size.")
    parser.addoption("--slow", action="store_true", help="Also run the tests of full-size networks, for half an hour.")


def pytest_configure(config):
    config.addinivalue_line("markers", "slow: takes minutes on a CPU, and so runs only with --slow")


def pytest_runtest_setup(item):
    if item.get_closest_marker("slow") and not item.config.getoption("--slow"):
        pytest.skip("it takes minutes, so it needs --slow")


@pytest.fixture(scope="session", autouse=True)
def _own_settings(tmp_path_factory):
    """Nothing reads the user's settings or writes to their data. Only the fetched starter is shared."""
    folder = tmp_path_factory.mktemp("settings")
    (folder / "panthoot.toml").touch()
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("PANTHOOT_")]:
            patch.delenv(name)
        patch.setenv("PANTHOOT_CONFIG", str(folder / "panthoot.toml"))
        patch.setenv("PANTHOOT_DATA", str(folder / "data"))
        patch.setenv("PANTHOOT_ENGINES", str(folder / "engines"))
        patch.setenv("PANTHOOT_STARTER", str(STARTER))
        yield


@pytest.fixture(scope="session")
def data():
    servers.require(DATA.is_dir(), f"the real data is not in {DATA}; set PANTHOOT_TEST_DATA")
    return DATA


@pytest.fixture(scope="session")
def bundle():
    return install_starter(STARTER)


@pytest.fixture(scope="session")
def models(bundle):
    """Many tests show the starter the same pictures, so each goes through a network once."""
    models = Models(bundle, Backend(cache=EngineCache(Settings().engines)))
    for model in models.by_role.values():
        model.infer = _remembering(model.infer)
    return models


def _remembering(infer):
    outputs = {}

    def remembered(batch):
        for pixels in batch:
            if (key := hash(pixels.tobytes())) not in outputs:
                outputs[key] = infer(pixels[None])[0]
        return np.stack([outputs[hash(pixels.tobytes())] for pixels in batch])

    return remembered


@pytest.fixture
def mosquitto(tmp_path):
    with servers.Mosquitto(tmp_path) as server:
        yield server


@pytest.fixture(scope="session")
def postgres():
    with servers.postgres() as new_database:
        yield new_database


@pytest.fixture
def store(tmp_path):
    with Store.open(Settings(data=tmp_path / "hq")) as opened:
        yield opened


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request):
    return request.param


@pytest.fixture
def database_url(request, database):
    return request.getfixturevalue("postgres")() if database == "postgresql" else None


@pytest.fixture
def any_store(tmp_path, database_url):
    with Store.open(Settings(data=tmp_path / "hq", database=database_url)) as opened:
        yield opened


@pytest.fixture
def page():
    with servers.chromium() as browser:
        yield browser.new_page(viewport={"width": 1280, "height": 800})
