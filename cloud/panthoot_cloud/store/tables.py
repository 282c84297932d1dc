"""HQ's tables. A change here needs a migration; a test compares the two."""

from datetime import UTC, datetime
from typing import Any, ClassVar, Literal

from sqlalchemy import JSON, ForeignKey, MetaData, String, UniqueConstraint
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column, relationship

from panthoot_core.species.taxonomy import Taxon

Verdict = Literal["confirmed", "unidentifiable", "withdrawn"]
"""A person's word on a face. Undoing an enrolment withdraws its faces."""

_IDS_NEVER_REUSED = {"sqlite_autoincrement": True}


def now() -> datetime:
    """In UTC, without a zone, as SQLite would drop it."""
    return datetime.now(UTC).replace(tzinfo=None)


class Table(DeclarativeBase):
    metadata = MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "ix": "ix_%(column_0_label)s",
            "uq": "uq_%(table_name)s_%(column_0_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
        }
    )
    type_annotation_map: ClassVar = {list[Any]: JSON, dict[str, Any]: JSON, Verdict: String}


class State(Table):
    """One row."""

    __tablename__ = "state"

    id: Mapped[int] = mapped_column(primary_key=True)
    changes: Mapped[int]
    """Counts write transactions."""
    catalogue_version: Mapped[int]
    """Counts the changes that make fitted galleries, and their matches, stale."""
    face_space: Mapped[str | None]
    """The embedding space in which faces are matched."""


class Media(Table):
    __tablename__ = "media"

    id: Mapped[str] = mapped_column(primary_key=True)
    revision: Mapped[int]
    station: Mapped[str]
    camera: Mapped[str | None]
    path: Mapped[str]
    status: Mapped[str]
    error: Mapped[str | None]
    width: Mapped[int | None]
    height: Mapped[int | None]
    duration: Mapped[float]
    captured_at: Mapped[datetime | None]
    time_source: Mapped[str | None]
    time_is_guess: Mapped[bool]
    bundle: Mapped[str]
    species_space: Mapped[str | None]
    received_at: Mapped[datetime] = mapped_column(default=now, index=True)

    sightings: Mapped[list["Sighting"]] = relationship(back_populates="media")


class Sighting(Table):
    __tablename__ = "sightings"
    __table_args__ = (UniqueConstraint("media_id", "track"), _IDS_NEVER_REUSED)

    id: Mapped[int] = mapped_column(primary_key=True)
    media_id: Mapped[str] = mapped_column(ForeignKey("media.id"))
    track: Mapped[int]
    """Its place in the report. Negative if the latest analysis missed it, and it stays because a person judged it."""
    kind: Mapped[str]
    score: Mapped[float]
    label: Mapped[str] = mapped_column(index=True)
    lineage: Mapped[list[Any]]
    """With the label, what holds now: a person's correction, else HQ's refinement, else the first label."""
    corrected_by: Mapped[str | None]
    stage: Mapped[str | None]
    stage_score: Mapped[float | None]
    """With the stage, what refined it."""

    first_label: Mapped[str]
    first_lineage: Mapped[list[Any]]
    label_score: Mapped[float]
    top_five: Mapped[list[Any]] = mapped_column(deferred=True)
    labelled_by: Mapped[str]
    """These five are the station's, and change only with a new analysis."""

    boxes: Mapped[list[Any]]
    species_vector: Mapped[bytes | None] = mapped_column(deferred=True)
    jpeg: Mapped[bytes | None]

    media: Mapped[Media] = relationship(back_populates="sightings")
    faces: Mapped[list["Face"]] = relationship(back_populates="sighting", order_by="Face.face_track")
    """The first is the animal's own, and gives the sighting its individual."""

    @property
    def first(self) -> Taxon:
        return Taxon(self.first_label, tuple(self.first_lineage))


class Individual(Table):
    __tablename__ = "individuals"
    __table_args__ = _IDS_NEVER_REUSED

    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str]
    species: Mapped[str]
    retired: Mapped[bool]
    """Merged into another, or undone. The row stays for the log."""


class Face(Table):
    """A sighting's face track, or an enrolled photo. What a person decided is here; the machine's view is `Match`."""

    __tablename__ = "faces"
    __table_args__ = _IDS_NEVER_REUSED

    id: Mapped[int] = mapped_column(primary_key=True)
    sighting_id: Mapped[int | None] = mapped_column(ForeignKey("sightings.id"), index=True)
    face_track: Mapped[int]
    """Its place among its sighting's faces."""
    reported_as: Mapped[int | None]
    """Its place in the latest report, by which its picture finds it."""
    scene: Mapped[str] = mapped_column(index=True)
    """The hash of the clip or photo. Faces of one scene whose boxes share a time are different animals."""
    boxes: Mapped[list[Any]]
    encounter: Mapped[str]
    """Faces that are alike merely by light and place share this."""
    pixels: Mapped[int]
    """The side of the best crop in the original frame."""
    jpeg: Mapped[bytes | None] = mapped_column(deferred=True)

    species: Mapped[str]
    verdict: Mapped[Verdict | None]
    individual_id: Mapped[int | None] = mapped_column(ForeignKey("individuals.id"), index=True)
    rejected: Mapped[list[Any] | None] = mapped_column(JSON(none_as_null=True))
    """The ids of the individuals that a person said it is not."""
    decided_by: Mapped[str | None]

    sighting: Mapped[Sighting | None] = relationship(back_populates="faces")
    individual: Mapped[Individual | None] = relationship()
    match: Mapped["Match | None"] = relationship(cascade="all, delete-orphan")
    embeddings: Mapped[list["Embedding"]] = relationship(cascade="all, delete-orphan")

    @property
    def times(self) -> frozenset[float]:
        return frozenset(t for t, *_ in self.boxes)


class Space(Table):
    """The embeddings of one model, named by its fingerprint."""

    __tablename__ = "spaces"

    name: Mapped[str] = mapped_column(primary_key=True)
    dimensions: Mapped[int]


class Embedding(Table):
    __tablename__ = "embeddings"
    __table_args__ = (UniqueConstraint("face_id", "space"), _IDS_NEVER_REUSED)

    id: Mapped[int] = mapped_column(primary_key=True)
    face_id: Mapped[int] = mapped_column(ForeignKey("faces.id"))
    space: Mapped[str] = mapped_column(ForeignKey("spaces.name"))
    vector: Mapped[bytes]


class Match(Table):
    """The machine's view of a face without a verdict. It can always be worked out again."""

    __tablename__ = "matches"

    face_id: Mapped[int] = mapped_column(ForeignKey("faces.id"), primary_key=True)
    catalogue_version: Mapped[int]
    matcher: Mapped[str]
    decision: Mapped[str]
    individual_id: Mapped[int | None] = mapped_column(ForeignKey("individuals.id"), index=True)
    """Set only if the decision is `known`."""
    candidates: Mapped[list[Any]]
    """Pairs of an individual's id and its score, best first."""
    group: Mapped[int | None] = mapped_column(index=True)
    """Shared by the unknown faces that seem to be one individual."""

    individual: Mapped[Individual | None] = relationship()


class Action(Table):
    """The log of what people did to the catalogue."""

    __tablename__ = "actions"
    __table_args__ = _IDS_NEVER_REUSED

    id: Mapped[int] = mapped_column(primary_key=True)
    kind: Mapped[str]
    summary: Mapped[str]
    actor: Mapped[str]
    at: Mapped[datetime] = mapped_column(default=now)
    before: Mapped[dict[str, Any]] = mapped_column(deferred=True)
    """The earlier values of the rows that it changed."""
    undone: Mapped[bool] = mapped_column(default=False)


class EarlyPicture(Table):
    """A picture that overtook its report."""

    __tablename__ = "early_pictures"

    id: Mapped[bytes] = mapped_column(primary_key=True)
    station: Mapped[str]
    media_id: Mapped[str] = mapped_column(index=True)
    payload: Mapped[bytes]


class Station(Table):
    __tablename__ = "stations"

    name: Mapped[str] = mapped_column(primary_key=True)
    heard_at: Mapped[datetime]
    status: Mapped[dict[str, Any]]
    """Its latest `StationStatus`."""


class Rollout(Table):
    __tablename__ = "rollouts"
    __table_args__ = _IDS_NEVER_REUSED

    id: Mapped[int] = mapped_column(primary_key=True)
    bundle: Mapped[str]
    title: Mapped[str]
    stations: Mapped[list[Any] | None] = mapped_column(JSON(none_as_null=True))
    """None stands for all."""
    actor: Mapped[str]
    at: Mapped[datetime] = mapped_column(default=now)
    withdrawn: Mapped[bool] = mapped_column(default=False)
    withdrawn_from: Mapped[list[Any]] = mapped_column(default=list)


class User(Table):
    __tablename__ = "users"

    name: Mapped[str] = mapped_column(primary_key=True)
    password_hash: Mapped[str | None]


class Token(Table):
    """A sign-in link or a browser's session. Only its hash is kept."""

    __tablename__ = "tokens"

    hash: Mapped[str] = mapped_column(primary_key=True)
    purpose: Mapped[str]
    user_name: Mapped[str] = mapped_column(ForeignKey("users.name"))
    expires_at: Mapped[datetime]
