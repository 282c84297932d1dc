import json

import pytest
from typer.testing import CliRunner

from panthoot.api import loading
from panthoot.main import app


@pytest.fixture(autouse=True)
def _no_kept_models():
    """Or one test's stand-ins would serve the next."""
    loading._selection.cache_clear()
    yield
    loading._selection.cache_clear()


@pytest.fixture
def compiled(monkeypatch, bundle, models):
    """The API and the commands use the starter's models that are already compiled."""
    monkeypatch.setattr("panthoot_core.inference.selection.install_starter", lambda *_, **__: bundle)
    monkeypatch.setattr("panthoot_core.inference.selection.Models", lambda *_: models)


@pytest.fixture
def command(compiled):
    """Runs the command in this process."""

    def run(*arguments):
        result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return list(map(json.loads, result.stdout.splitlines())) if "--json" in arguments else result.stdout

    return run


@pytest.fixture
def named_faces(data, tmp_path):
    """The first ten faces of three individuals that the starter never saw."""
    for individual in sorted((data / "faces" / "gallery").iterdir())[:3]:
        (folder := tmp_path / "named" / individual.name).mkdir(parents=True)
        for photo in sorted(individual.iterdir())[:10]:
            (folder / photo.name).symlink_to(photo)
    return tmp_path / "named"
