"""The columns that a station's analysis fills. A later analysis replaces these, and no others."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import JSON, Dialect, TypeDecorator
from sqlalchemy.orm import Mapped, mapped_column

from panthoot_cloud.store.tables.base import columns_of
from panthoot_core.protocol.findings import Observation
from panthoot_core.vision.boxes import Box


class Observations(TypeDecorator[Sequence[Observation]]):
    """A track's boxes in order of time, stored as rows of t, x, y, width, height and score."""

    impl = JSON
    cache_ok = True

    def process_bind_param(self, value: Sequence[Observation] | None, dialect: Dialect) -> list[list[float]]:
        return [[round(number, 4) for number in (t, *box, score)] for t, box, score in value or ()]

    def process_result_value(self, value: list[list[float]] | None, dialect: Dialect) -> list[Observation]:
        return [Observation(t, Box(x, y, width, height), score) for t, x, y, width, height, score in value or ()]


class SightingFindings:
    track: Mapped[int]
    """Its place in the report. Negative if the latest analysis missed it, and it stays because a person judged it."""
    kind: Mapped[str]
    score: Mapped[float]
    first_label: Mapped[str]
    first_lineage: Mapped[list[Any]]
    label_score: Mapped[float]
    top_five: Mapped[list[Any]] = mapped_column(deferred=True)
    labelled_by: Mapped[str]
    """The bundle."""
    boxes: Mapped[Sequence[Observation]] = mapped_column(Observations)
    species_vector: Mapped[bytes | None] = mapped_column(deferred=True)
    jpeg: Mapped[bytes | None] = mapped_column(deferred=True)

    def take_findings(self, later: "SightingFindings") -> None:
        for name in columns_of(SightingFindings):
            setattr(self, name, getattr(later, name))
