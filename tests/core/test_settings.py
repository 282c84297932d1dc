from pathlib import Path

import pytest

from panthoot_core.errors import PanthootError
from panthoot_core.settings import Settings, load_settings


@pytest.fixture
def config(tmp_path):
    return tmp_path / "panthoot.toml"


def test_options_outrank_variables_which_outrank_the_file(config, monkeypatch):
    config.write_text('port = 1\nstation = "file"\nsample_seconds = 3\n')
    monkeypatch.setenv("PANTHOOT_PORT", "2")
    monkeypatch.setenv("PANTHOOT_STATION", "variable")
    settings = load_settings(config, port=3, station=None)
    assert (settings.port, settings.station, settings.sample_seconds) == (3, "variable", 3)


def test_a_file_saved_on_windows_reads_the_same(config):
    config.write_bytes(b'\xef\xbb\xbfSample-Seconds = "2"\r\nbundle = "models"\r\n')
    settings = load_settings(config)
    assert (settings.sample_seconds, settings.bundle) == (2, config.parent / "models")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("prot = 1", "no setting 'prot'"),
        ("port = 70000", "port"),
        ("port =", "Cannot read"),
        ('station = "a/b"', "station"),
        ('broker = "mqtt://hq.example.org"', "needs TLS"),
        ('database = "mysql://user:hunter2@host/hq"', "postgresql://"),
    ],
)
def test_a_bad_setting_is_named_and_no_secret_is_repeated(config, text, cause):
    config.write_text(text)
    with pytest.raises(PanthootError, match=cause) as refusal:
        load_settings(config)
    assert "hunter2" not in str(refusal.value)


def test_every_setting_is_in_the_manual():
    manual = (Path(__file__).parents[2] / "docs" / "settings.md").read_text(encoding="utf-8")
    assert [name for name in Settings.model_fields if f"`{name}`" not in manual] == []
