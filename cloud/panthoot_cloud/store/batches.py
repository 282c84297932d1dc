"""Looking up more rows than one query can name."""

from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

from sqlalchemy import select
from sqlalchemy.orm import Session, selectinload

from panthoot_cloud.store.tables import Sighting, Table

Row = TypeVar("Row", bound=Table)

_KEYS_PER_QUERY = 5000


def in_batches(keys: Iterable[Any]) -> Iterator[list[Any]]:
    keys = sorted(keys)
    return (keys[start : start + _KEYS_PER_QUERY] for start in range(0, len(keys), _KEYS_PER_QUERY))


def load(session: Session, table: type[Row], ids: Iterable[int]) -> list[Row]:
    """Those of these rows that exist; sightings come with their faces."""
    query = select(table).options(selectinload(Sighting.faces)) if table is Sighting else select(table)
    return [row for batch in in_batches(ids) for row in session.scalars(query.where(table.__table__.c.id.in_(batch)))]
