"""Settings, from options, then `PANTHOOT_*` variables, then one TOML file."""

import os
import re
import socket
import tomllib
from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from platformdirs import user_cache_path, user_config_path, user_data_path
from pydantic import AfterValidator, Field, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, EnvSettingsSource, NoDecode, SettingsConfigDict, SettingsError

from panthoot_core.errors import PanthootError, summarise

STATION_NAME = r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$"
"""It is a level of every topic."""

HQ_ACCOUNT = "hq"
"""HQ's own name at the broker."""

_PATHS = ("data", "bundle", "starter", "engines", "archive", "broker_ca")

UserPath = Annotated[Path, AfterValidator(lambda path: path.expanduser().absolute())]


def _host_name() -> str:
    return re.sub(r"[^A-Za-z0-9-]", "", socket.gethostname().partition(".")[0]).lstrip("-")[:64] or "station"


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="PANTHOOT_", env_ignore_empty=True, frozen=True, use_attribute_docstrings=True
    )

    data: UserPath = user_data_path("panthoot") / "data"
    """The folder of the station's and HQ's databases."""
    bundle: UserPath | None = None
    """A bundle to use, whatever is installed or HQ publishes."""
    starter: UserPath = user_data_path("panthoot") / "starter"
    """Where the starter bundle is kept once fetched."""
    species_model: Literal["base", "large"] = "base"
    """The starter's species model: SigLIP 2 ViT-B/16, or the paper's CLIP ViT-L/14."""
    species_list: str | None = None
    """The site's animals: the name of a shipped list, or a CSV file. By default, all shipped lists together."""
    device: Literal["auto", "cpu"] = "auto"
    """`cpu` leaves the GPU alone."""
    arithmetic: Literal["fastest", "int8", "fp32"] = "fastest"
    """`fastest` times the precisions once on a CPU, and is FP16 on a GPU. `int8` takes a bundle's INT8 graphs untimed.

    `fp32` computes in nothing less.
    """
    threads: int = Field(0, ge=0, le=1024)
    """How many of the CPU's cores an engine uses; 0 is all."""
    engines: UserPath = user_cache_path("panthoot") / "engines"
    """Where engines are kept once built."""

    station: str = Field(default_factory=_host_name, pattern=STATION_NAME)
    """What HQ calls this station. The default is its last, or at first the host name."""
    sample_seconds: float = Field(1.0, ge=0.01, le=10)
    """The time between the detector's looks at an animal that moves. Shorter follows it better, and costs more."""
    looks: Literal["motion", "steady"] = "motion"
    """`steady` looks every `sample_seconds`, whatever moves."""
    settle_seconds: float = Field(1.0, ge=0, le=3600)
    """How long a file must stay unchanged to count as complete."""
    scan_seconds: float = Field(30.0, ge=0.1, le=86_400)
    """The time between scans of the inbox, which find files on network shares and newly mounted cards."""
    archive: UserPath | None = None
    """Where a station moves each file once HQ has its report. Without it, files stay in the inbox."""
    daily_megabytes: float | None = Field(None, gt=0)
    """What a station may send in a day. Pictures wait first, then reports; alerts always go."""
    resend_megabytes: float = Field(200, ge=0)
    """How much a station keeps of what HQ has confirmed, to send again after a restore there."""
    longest_clip_minutes: float = Field(120, gt=0, le=10_000)
    """A clip is analysed up to this length, and reported as partial."""
    monitor_port: int | None = Field(None, ge=1, le=65_535)
    """Where a station answers `/health` and `/metrics`, on loopback. Without it, it opens no port."""

    broker: str = "mqtt://127.0.0.1:1883"
    """The broker of `agent run` and `hq serve`. Any but this machine's needs `mqtts://`."""
    broker_username: str | None = None
    """The account at the broker."""
    broker_password: SecretStr | None = None
    """That account's password."""
    broker_ca: UserPath | None = None
    """The certificate authority that signed the broker's certificate, if the system does not know it."""
    broker_ca_text: str | None = None
    """The same certificate itself, in PEM."""

    host: str = "127.0.0.1"
    """The address on which HQ serves its pages."""
    port: int = Field(8000, ge=0, le=65_535)
    """The port of HQ's pages; 0 picks a free one."""
    database: SecretStr | None = None
    """A `postgresql://` URL for HQ's store, in place of SQLite in the data folder."""
    matcher: Literal["fitted", "knn"] = "fitted"
    """How faces are matched: by a metric fitted to the gallery, or by the plain weighted k-NN baseline."""
    species_method: Literal["neighbours", "paper"] = "neighbours"
    """How coarse species labels are refined."""
    species_precision: float = Field(0.95, ge=0.8, lt=1)
    """How often a label that `neighbours` refines is meant to be right."""
    visit_seconds: int = Field(120, ge=1, le=3600)
    """A file that starts less than this after the one before it at its place ended belongs to the same visit."""
    media_folders: dict[str, UserPath] = {}
    """By station, where HQ finds a copy of its inbox, to play the clips."""
    alert_urls: Annotated[tuple[SecretStr, ...], NoDecode] = ()
    """Apprise URLs, to which every alert goes."""
    alert_cooldown_minutes: float = Field(15, ge=0, le=1440)
    """After an alert, further sightings of the same at that camera gather for this long."""
    silent_hours: float = Field(12, gt=0, le=10_000)
    """A station that has not been heard for this long raises an alert."""

    @field_validator("alert_urls", mode="before")
    @classmethod
    def _one_or_many(cls, urls: object) -> object:
        return urls.split() if isinstance(urls, str) else urls

    @field_validator("database")
    @classmethod
    def _is_postgresql(cls, url: SecretStr | None) -> SecretStr | None:
        if url and not re.match(r"postgres(ql)?(\+psycopg)?://", url.get_secret_value()):
            raise ValueError("must look like postgresql://user:password@host/name")
        return url

    @field_validator("broker")
    @classmethod
    def _is_private(cls, url: str) -> str:
        parts = urlsplit(url)
        if parts.scheme not in ("mqtt", "mqtts") or not parts.hostname or parts.username or parts.port == 0:
            raise ValueError("must look like mqtts://host:8883, with the account in broker_username")
        if parts.scheme == "mqtt" and not is_loopback(parts.hostname):
            raise ValueError("a broker on another machine needs TLS, so start it with mqtts://")
        return url

    @property
    def starter_folder(self) -> Path:
        """Each species model has its own, so that changing back fetches nothing."""
        return self.starter if self.species_model == "base" else Path(f"{self.starter}-{self.species_model}")

    def private_data(self) -> Path:
        """The data folder, created if need be for this user alone."""
        self.data.mkdir(mode=0o700, parents=True, exist_ok=True)
        return self.data


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False


def split_address(address: str) -> tuple[str, int]:
    """A broker's host and TLS port, from `host`, `host:port` or a URL."""
    with suppress(ValueError):
        parts = urlsplit(address if "://" in address else f"mqtts://{address}")
        host = (parts.hostname or "").encode("idna").decode()
        if parts.scheme == "mqtts" and re.fullmatch(r"[\w.:-]+", host) and not parts.username and parts.port != 0:
            return host, parts.port or 8883
    raise PanthootError(f"{address!r} is not a broker's address. Write it like hq.example.org or 192.0.2.7:8883.")


def load_settings(config: Path | None = None, **options: object) -> Settings:
    """Options that are None were not given."""
    named = config or os.environ.get("PANTHOOT_CONFIG")
    path = Path(named or user_config_path("panthoot") / "panthoot.toml")
    from_file = _read_file(path) if named or path.exists() else {}
    given = {name: value for name, value in options.items() if value is not None}
    try:
        return Settings(**{**from_file, **EnvSettingsSource(Settings)(), **given})
    except SettingsError as error:
        raise PanthootError(f"Bad PANTHOOT_* variable: {error}. Write a table as JSON.") from error
    except ValidationError as error:
        raise PanthootError(
            f"Bad setting {summarise(error)}. Check options, PANTHOOT_* variables and {path}."
        ) from error


def _read_file(path: Path) -> dict[str, Any]:
    try:
        written = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise PanthootError(f"Cannot read the settings in {path}: {error}") from error
    settings = {name.lower().replace("-", "_"): value for name, value in written.items()}
    if unknown := settings.keys() - Settings.model_fields.keys():
        raise PanthootError(
            f"{path}: there is no setting {min(unknown)!r}. There are: {', '.join(Settings.model_fields)}."
        )
    # A service starts in any folder, so a relative path is taken from the file's own.
    paths = {name for name in _PATHS if isinstance(settings.get(name), str)}
    if isinstance(own := settings.get("species_list"), str) and (path.parent / own).is_file():
        settings["species_list"] = str(path.parent / own)
    if isinstance(folders := settings.get("media_folders"), dict):
        settings["media_folders"] = {name: path.parent / Path(str(at)).expanduser() for name, at in folders.items()}
    return settings | {name: path.parent / Path(settings[name]).expanduser() for name in paths}
