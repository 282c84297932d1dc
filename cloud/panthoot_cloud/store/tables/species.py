"""What HQ keeps to refine species labels."""

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from panthoot_cloud.store.tables.base import Table


class BodyEmbedding(Table):
    """A sighting's stored picture in the space of HQ's species embedder, where its station used another."""

    __tablename__ = "body_embeddings"

    sighting_id: Mapped[int] = mapped_column(ForeignKey("sightings.id", ondelete="CASCADE"), primary_key=True)
    space: Mapped[str] = mapped_column(primary_key=True)
    vector: Mapped[bytes]


class Region(Table):
    """The shipped list that a person said fits the survey. There is one row at most."""

    __tablename__ = "regions"

    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str | None]
    """None once the first choice is undone."""
