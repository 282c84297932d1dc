"""Letting stations in: the broker's certificates, accounts and access list, and each station's one file."""

import json
import re
import secrets
import tomllib
from pathlib import Path

from pydantic import SecretStr
from sqlalchemy import select

from panthoot_cloud.stations.access import certificates, mosquitto
from panthoot_cloud.store import Store
from panthoot_cloud.store.tables import Credential, Station
from panthoot_core.durable import write_whole
from panthoot_core.errors import PanthootError
from panthoot_core.settings import HQ_ACCOUNT, STATION_NAME, Settings, split_address

ACCESS_FOLDER = "broker"

LISTENER_ACCOUNT = "alerts"
"""It may read the alerts, and nothing else."""


class Access:
    def __init__(self, store: Store, data: Path) -> None:
        self.folder = data / ACCESS_FOLDER
        self._store = store

    def add_station(self, name: str, address: str | None, out: Path, *, renew: bool = False) -> None:
        """`address` is the broker's as the station reaches it, and is remembered."""
        if not re.fullmatch(STATION_NAME, name) or name.lower() in (HQ_ACCOUNT, LISTENER_ACCOUNT):
            raise PanthootError(
                f"{name!r} cannot be a station's name. "
                f"Use up to 64 letters, digits, dots, - and _, and neither {HQ_ACCOUNT} nor {LISTENER_ACCOUNT}."
            )
        if out.exists() and not renew:
            raise PanthootError(f"{out} exists already. Choose another --out, or give --renew.")
        with self._store.writing() as session:
            standing = session.scalars(select(Credential.name).where(Credential.password_hash.is_not(None)))
            same = next((each for each in standing if each.lower() == name.lower()), None)
            if same and not (renew and same == name):
                raise PanthootError(
                    f"There is already a station {same}. --renew gives it a new file, and voids its old one."
                )
            url, password = self._set_up(address), secrets.token_urlsafe(24)
            session.merge(Credential(name=name, password_hash=mosquitto.hashed(password)))
            if renew and (station := session.get(Station, name)):
                station.key = None  # the file may be for a new computer
            self._write_account(out, url, name, password, station=name)
        self.write_broker_files()

    def revoke(self, name: str) -> None:
        with self._store.writing() as session:
            if not session.get(Credential, name) and not session.get(Station, name):
                raise PanthootError(
                    f"There is no station {name!r}. `panthoot hq stations` lists those that were heard."
                )
            session.merge(Credential(name=name, password_hash=None))
        self.write_broker_files()

    def write_broker_files(self) -> None:
        """From the database, if HQ has set a broker up."""
        if (self.folder / f"{HQ_ACCOUNT}.toml").exists():
            own = {name: _read(self.folder, name) for name in (HQ_ACCOUNT, LISTENER_ACCOUNT)}
            with self._store.writing() as session:  # so that two commands cannot write them at once
                stations = {
                    each.name: each.password_hash for each in session.scalars(select(Credential)) if each.password_hash
                }
                hq, listener = ((name, mosquitto.hashed(own[name]["broker_password"])) for name in own)
                mosquitto.write_files(self.folder, split_address(own[HQ_ACCOUNT]["broker"])[1], hq, listener, stations)

    def _set_up(self, address: str | None) -> str:
        is_new = not (self.folder / f"{HQ_ACCOUNT}.toml").exists()
        if address is None:
            if is_new:
                raise PanthootError("Give --address this once: the host name or IP address at which stations reach HQ.")
            return _read(self.folder, LISTENER_ACCOUNT)["broker"]
        host, port = split_address(address)
        url = f"mqtts://{f'[{host}]' if ':' in host else host}:{port}"
        self.folder.mkdir(mode=0o700, exist_ok=True)
        certificates.certify(self.folder, host)
        local = f"mqtts://127.0.0.1:{port}" if is_new else _read(self.folder, HQ_ACCOUNT)["broker"]
        for name, broker in ((LISTENER_ACCOUNT, url), (HQ_ACCOUNT, local)):
            password = secrets.token_urlsafe(24) if is_new else _read(self.folder, name)["broker_password"]
            self._write_account(self.folder / f"{name}.toml", broker, name, password)
        return url

    def _write_account(self, path: Path, broker: str, username: str, password: str, **more: str) -> None:
        fields = {**more, "broker": broker, "broker_username": username, "broker_password": password}
        lines = [f"{name} = {json.dumps(value, ensure_ascii=False)}" for name, value in fields.items()]
        authority = (self.folder / certificates.AUTHORITY).read_text(encoding="ascii")
        write_whole(path, "\n".join([*lines, f"broker_ca_text = '''\n{authority}'''\n"]).encode(), private=True)


def with_own_account(settings: Settings) -> Settings:
    """HQ uses the broker that it set up, unless the settings give it an account elsewhere."""
    if settings.broker_username or not (settings.data / ACCESS_FOLDER / f"{HQ_ACCOUNT}.toml").exists():
        return settings
    own = _read(settings.data / ACCESS_FOLDER, HQ_ACCOUNT)
    broker = settings.broker if "broker" in settings.model_fields_set else own["broker"]
    return settings.model_copy(update=own | {"broker": broker, "broker_password": SecretStr(own["broker_password"])})


def _read(folder: Path, account: str) -> dict[str, str]:
    return tomllib.loads((folder / f"{account}.toml").read_text(encoding="utf-8"))
