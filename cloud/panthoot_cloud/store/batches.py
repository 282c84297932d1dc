"""Reading rows a batch at a time: more than one query can name, or one page of a list."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Select, select
from sqlalchemy.orm import Session, selectinload

from panthoot_cloud.store.tables import Sighting, Table

_KEYS_PER_QUERY = 5000


def in_batches(keys: Iterable[Any]) -> Iterator[list[Any]]:
    keys = sorted(keys)
    return (keys[start : start + _KEYS_PER_QUERY] for start in range(0, len(keys), _KEYS_PER_QUERY))


def load[Row: Table](session: Session, table: type[Row], ids: Iterable[int | str]) -> list[Row]:
    """Those of these rows that exist; sightings come with their faces."""
    query = select(table).options(selectinload(Sighting.faces)) if table is Sighting else select(table)
    return [row for batch in in_batches(ids) for row in session.scalars(query.where(table.__table__.c.id.in_(batch)))]


def newest_first[Row: Table](table: type[Row], before: int, limit: int) -> Select[Row]:
    """The page of rows whose ids come before this one."""
    ids = table.__table__.c.id
    return select(table).where(ids < before).order_by(ids.desc()).limit(limit)


def read_columns(session: Session, query: Select[*tuple[Any, ...]], *kinds: str) -> list[NDArray[Any]]:
    """As arrays of these types. Select a time as text, which numpy reads far faster than SQLAlchemy does."""
    parts = [[np.empty(0, kind)] for kind in kinds]
    for rows in session.connection().execute(query.execution_options(yield_per=5000)).partitions():
        for part, kind, column in zip(parts, kinds, zip(*rows, strict=True), strict=True):
            part.append(np.array(column, "M8[us]" if kind == "M8[s]" else kind).astype(kind))
    return [np.concatenate(part) for part in parts]
