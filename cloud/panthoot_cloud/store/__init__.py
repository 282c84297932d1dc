"""HQ's database, SQLite or PostgreSQL. It is the only truth: galleries are fitted from it."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

import alembic.command
import alembic.config
import alembic.util
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import URL, Connection, Engine, Row, create_engine, event, make_url, select, update
from sqlalchemy.exc import SQLAlchemyError
from sqlalchemy.orm import Session

from panthoot_cloud.store.tables import State
from panthoot_core.errors import PanthootError
from panthoot_core.settings import Settings

DATABASE_FILE = "hq.db"

AnyRow = Row[*tuple[Any, ...]]

_CONNECTIONS = 50
"""One for each thread of the web server, and HQ's own."""


class Store:
    def __init__(self, url: URL) -> None:
        """Open the database and bring its tables up to this version."""
        self.last_receipt: tuple[int, int] | None = None
        """The epoch and the change in which this process last gave one."""
        self._turn = threading.Lock()  # SQLite's own waiting only polls, so a busy writer would starve the others
        try:
            self.engine = _connect(url)
            with self.engine.begin() as connection:
                migrate(connection)
        except ModuleNotFoundError as error:
            raise PanthootError(
                'PostgreSQL needs its driver: in the clone, run `pip install ".[postgres]"`.'
            ) from error
        except alembic.util.CommandError as error:
            raise PanthootError(f"{url} was written by a newer panthoot. Upgrade this one.") from error
        except SQLAlchemyError as error:
            raise PanthootError(f"Cannot open HQ's database {url}: {getattr(error, 'orig', error)}") from error

    @classmethod
    def open(cls, settings: Settings, *, create: bool = True) -> Self:
        if settings.database:
            return cls(make_url(settings.database.get_secret_value()).set(drivername="postgresql+psycopg"))
        if not create and not (settings.data / DATABASE_FILE).exists():
            raise PanthootError(
                f"There is no HQ in {settings.data}. Give --data, or run `panthoot up` or `panthoot hq serve`."
            )
        return cls(URL.create("sqlite", database=str(settings.private_data() / DATABASE_FILE)))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.engine.dispose()

    def reading(self) -> Session:
        return Session(self.engine)

    @contextmanager
    def snapshot(self) -> Iterator[Session]:
        """For long reading: all of it sees one moment, and writers go on meanwhile."""
        with self.reading() as session:
            if self.engine.name == "sqlite":
                session.connection().exec_driver_sql("BEGIN")
            else:
                session.connection(execution_options={"isolation_level": "REPEATABLE READ"})
            yield session

    @contextmanager
    def writing(self) -> Iterator[Session]:
        """One transaction. Its first statement locks a row, so writers take turns, across processes too."""
        with self._turn, Session(self.engine, expire_on_commit=False) as session, session.begin():
            session.execute(update(State).values(changes=State.changes + 1))
            yield session

    def state(self) -> State:
        with self.reading() as session:
            return state_of(session)


def state_of(session: Session) -> State:
    return session.scalars(select(State)).one()


def _connect(url: URL) -> Engine:
    if url.get_backend_name() != "sqlite":
        return create_engine(url, pool_pre_ping=True, max_overflow=_CONNECTIONS)
    engine = create_engine(url, connect_args={"timeout": 60}, max_overflow=_CONNECTIONS)

    @event.listens_for(engine, "connect")
    def _configure(connection: sqlite3.Connection, _record: object) -> None:
        # A receipt promises that the commit survives a power cut, which in WAL mode needs FULL.
        connection.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON")

    return engine


def migrate(connection: Connection, revision: str = "head") -> None:
    config = alembic.config.Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%"))
    # A database that is up to date takes no lock, so that a command need not wait for a long write.
    if (
        MigrationContext.configure(connection).get_current_revision()
        != ScriptDirectory.from_config(config).get_current_head()
    ):
        if connection.dialect.name == "sqlite":  # its driver would otherwise commit each change of schema on its own
            connection.exec_driver_sql("BEGIN IMMEDIATE")
        alembic.command.upgrade(config, revision)
