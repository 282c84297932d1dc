"""The columns that people fill. Each is null until somebody does, and analysis writes none of them.

A column that is added here needs nothing more to be logged, undone, and kept through every new analysis.
"""

from typing import Any, Literal, Self

from sqlalchemy import JSON, ForeignKey, String
from sqlalchemy.orm import Mapped, mapped_column

from panthoot_cloud.store.tables.base import columns_of

Verdict = Literal["confirmed", "unidentifiable", "withdrawn"]
"""A person's word on a face. Undoing an enrolment withdraws its faces."""


class SightingDecisions:
    corrected_label: Mapped[str | None]
    corrected_lineage: Mapped[list[Any] | None] = mapped_column(JSON(none_as_null=True))
    corrected_by: Mapped[str | None]
    private: Mapped[bool | None]
    """True from when it was labelled a person or a vehicle, whatever its label since. False once an admin clears it."""
    individual_id: Mapped[int | None]
    """Who it is by its body or the context. No face enters the gallery for that."""
    named_by: Mapped[str | None]
    details: Mapped[dict[str, Any] | None] = mapped_column(JSON(none_as_null=True))
    """Of the observation that it is part of: any of count, sex, age_class, behaviour and note."""

    @property
    def decisions(self) -> dict[str, object]:
        return _decided(self, SightingDecisions)

    def agrees_with(self, other: Self) -> bool:
        return all(other.decisions.get(name, value) == value for name, value in self.decisions.items())

    def take_decisions(self, other: Self) -> None:
        """Those that this one lacks."""
        _take(self, other, SightingDecisions)


class MediaDecisions:
    checked_by: Mapped[str | None]
    starts_visit: Mapped[bool | None]
    """A visit was split here."""
    joined_to: Mapped[str | None]
    """A file of the visit that this one's was joined to."""

    def take_decisions(self, other: Self) -> None:
        """Those that this one lacks."""
        _take(self, other, MediaDecisions)


class FaceDecisions:
    verdict: Mapped[Verdict | None] = mapped_column(String)
    individual_id: Mapped[int | None] = mapped_column(ForeignKey("individuals.id"), index=True)
    rejected: Mapped[list[Any] | None] = mapped_column(JSON(none_as_null=True))
    """The ids of the individuals that a person said it is not."""
    decided_by: Mapped[str | None]

    @property
    def is_judged(self) -> bool:
        return bool(_decided(self, FaceDecisions))


def _take(row: object, other: object, group: type) -> None:
    for name in columns_of(group):
        if getattr(row, name) is None:
            setattr(row, name, getattr(other, name))


def _decided(row: object, group: type) -> dict[str, object]:
    """A column whose name ends in `_by` says who decided, and is no decision itself."""
    values = {name: getattr(row, name) for name in columns_of(group) if not name.endswith("_by")}
    return {name: value for name, value in values.items() if value is not None}
