"""What stations saw, and who it was."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, Literal

from sqlalchemy import ForeignKey, Index, String, UniqueConstraint, false, text, true
from sqlalchemy.orm import Mapped, column_property, declared_attr, mapped_column, relationship

from panthoot_cloud.store.tables.base import IDS_NEVER_REUSED, Table
from panthoot_cloud.store.tables.decisions import FaceDecisions, SightingDecisions
from panthoot_cloud.store.tables.findings import Observations, SightingFindings
from panthoot_cloud.store.tables.media import Media
from panthoot_core.protocol.findings import Observation
from panthoot_core.species.taxonomy import VEHICLE, Taxon
from panthoot_core.vision.boxes import WHOLE_FRAME

Sex = Literal["female", "male"]
AgeClass = Literal["infant", "juvenile", "subadult", "adult", "elderly"]

BY_HAND = "added by hand"
"""In place of the bundle, for a sighting that no analysis found."""

_IS_NAMED = text("individual_id IS NOT NULL")


def may_hold_people(taxon: Taxon) -> bool:
    return taxon.is_human or taxon == VEHICLE


def clearest_of(path: Sequence[Observation]) -> Observation:
    return max(path, key=lambda each: each.box.area * each.score)


class Sighting(SightingFindings, SightingDecisions, Table):
    """What analysis found and what people decided. The columns that are declared here are HQ's own."""

    __tablename__ = "sightings"
    __table_args__ = (
        UniqueConstraint("media_id", "track"),
        # Each holds all that a list is filtered by, so that no filter reads the rows, which are large.
        Index("ix_sightings_by_label", "label", "id", "camera_id", "taken_at", "held", "kind", "corrected_by", "stage"),
        Index("ix_sightings_by_camera", "camera_id", "id", "label", "taken_at", "held"),
        Index("ix_sightings_by_time", "taken_at", "id", "camera_id", "label", "held"),
        Index("ix_sightings_by_individual", "individual_id", "id", sqlite_where=_IS_NAMED, postgresql_where=_IS_NAMED),
        IDS_NEVER_REUSED,
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    media_id: Mapped[str] = mapped_column(ForeignKey("media.id"))
    label: Mapped[str]
    lineage: Mapped[list[Any]]
    """With the label, what holds now: a person's word, else HQ's refinement, else the first label."""
    stage: Mapped[str | None]
    stage_score: Mapped[float | None]
    """With the stage, what refined it."""
    history: Mapped[list[Any]] = mapped_column(default=list, server_default="[]")
    """The labels since the first: time, label, and who or what gave it."""

    camera_id: Mapped[int] = mapped_column(server_default="0")
    taken_at: Mapped[datetime | None]
    """These two are its media's."""
    spot_id: Mapped[int | None] = mapped_column(index=True)
    held: Mapped[bool] = mapped_column(default=False, server_default=false())
    """Back from review, alerts and results, because its spot is."""

    media: Mapped[Media] = relationship(back_populates="sightings")
    faces: Mapped[list["Face"]] = relationship(back_populates="sighting", order_by="Face.face_track")
    individual: Mapped["Individual | None"] = relationship(
        primaryjoin="foreign(Sighting.individual_id) == Individual.id", viewonly=True
    )

    @declared_attr
    @classmethod
    def has_picture(cls) -> Mapped[bool]:
        return column_property(cls.jpeg.is_not(None))

    @property
    def own_face(self) -> "Face | None":
        return next((face for face in self.faces if face.is_own), None)

    @property
    def clearest(self) -> Observation:
        return clearest_of(self.boxes)

    @property
    def is_boxless(self) -> bool:
        """A person added it, and did not say where in the frame it is."""
        return self.labelled_by == BY_HAND and self.boxes[0].box == WHOLE_FRAME

    @property
    def first(self) -> Taxon:
        return Taxon(self.first_label, tuple(self.first_lineage))

    @property
    def correction(self) -> Taxon | None:
        return Taxon(self.corrected_label, tuple(self.corrected_lineage or ())) if self.corrected_label else None

    @property
    def taxon(self) -> Taxon:
        return Taxon(self.label, tuple(self.lineage))

    @property
    def is_private(self) -> bool:
        """Whether it is hidden as a person. A vehicle may always hold one."""
        return (self.kind != "animal" or may_hold_people(self.taxon)) if self.private is None else self.private

    @property
    def is_judged(self) -> bool:
        return bool(self.decisions) or any(face.is_judged for face in self.faces)

    def overlaps_in_time(self, other: "Sighting") -> bool:
        return self.boxes[0].t <= other.boxes[-1].t and other.boxes[0].t <= self.boxes[-1].t


class Individual(Table):
    __tablename__ = "individuals"
    __table_args__ = IDS_NEVER_REUSED

    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str]
    species: Mapped[str]
    sex: Mapped[Sex | None] = mapped_column(String)
    age_class: Mapped[AgeClass | None] = mapped_column(String)
    """The latest that a person gave. A date of birth outranks it."""
    former_age_classes: Mapped[list[Any]] = mapped_column(default=list, server_default="[]")
    """Pairs of a day and the class that held before that day, oldest first."""
    born: Mapped[str | None]
    died: Mapped[str | None]
    """These two are as exact as they are known: 2012, 2012-05 or 2012-05-31."""
    birth_is_estimate: Mapped[bool] = mapped_column(default=False, server_default=false())
    mother_id: Mapped[int | None]
    community: Mapped[str | None]
    notes: Mapped[str] = mapped_column(default="", server_default="")
    retired: Mapped[bool]
    """Merged into another, or undone. The row stays for the log."""


class Face(FaceDecisions, Table):
    """A sighting's face track, or an enrolled photo. The machine's view of it is its `Match`."""

    __tablename__ = "faces"
    __table_args__ = (Index("ix_faces_by_verdict", "verdict", "id", "species", "sighting_id"), IDS_NEVER_REUSED)

    id: Mapped[int] = mapped_column(primary_key=True)
    sighting_id: Mapped[int | None] = mapped_column(ForeignKey("sightings.id"), index=True)
    face_track: Mapped[int]
    """Its place when its sighting's faces are listed."""
    is_own: Mapped[bool] = mapped_column(server_default=true())
    """Whether it is the animal's own face, which gives the sighting its individual. Another may be an infant's."""
    reported_as: Mapped[int | None]
    """Its place in the latest report, by which its picture finds it."""
    scene: Mapped[str] = mapped_column(index=True)
    """The hash of the clip or photo. Faces of one scene whose boxes share a time are different animals."""
    boxes: Mapped[Sequence[Observation]] = mapped_column(Observations)
    encounter: Mapped[str]
    """Faces that are alike merely by light and place share this."""
    pixels: Mapped[int]
    """The side of the best crop in the original frame."""
    jpeg: Mapped[bytes | None] = mapped_column(deferred=True)
    has_picture: Mapped[bool] = column_property(jpeg.is_not(None))

    species: Mapped[str]

    sighting: Mapped[Sighting | None] = relationship(back_populates="faces")
    individual: Mapped[Individual | None] = relationship()
    match: Mapped["Match | None"] = relationship(cascade="all, delete-orphan")
    embeddings: Mapped[list["Embedding"]] = relationship(cascade="all, delete-orphan")

    @property
    def times(self) -> frozenset[float]:
        return frozenset(each.t for each in self.boxes)


class Space(Table):
    """The embeddings of one model, named by its fingerprint."""

    __tablename__ = "spaces"

    name: Mapped[str] = mapped_column(primary_key=True)
    dimensions: Mapped[int]


class Embedding(Table):
    __tablename__ = "embeddings"
    __table_args__ = (UniqueConstraint("face_id", "space"), IDS_NEVER_REUSED)

    id: Mapped[int] = mapped_column(primary_key=True)
    face_id: Mapped[int] = mapped_column(ForeignKey("faces.id"))
    space: Mapped[str] = mapped_column(ForeignKey("spaces.name"))
    vector: Mapped[bytes]


class Match(Table):
    """The machine's view of a face without a verdict. It can always be worked out again."""

    __tablename__ = "matches"
    __table_args__ = (Index("ix_matches_by_decision", "decision", "face_id"),)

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
