"""The files in which the detector found nothing, and how often it was wrong about that."""

from collections.abc import Sequence
from statistics import NormalDist
from typing import Any, NamedTuple, Self

from sqlalchemy import ColumnElement, false, func, select, true, tuple_
from sqlalchemy.orm import Session, joinedload, selectinload

from panthoot_cloud.sightings.reading import get_media
from panthoot_cloud.store.tables import EmptyFile, Media, Sighting
from panthoot_core.protocol.findings import Findings
from panthoot_core.species.taxonomy import BLANK

_Z = NormalDist().inv_cdf(0.975)

# Comparisons, since SQLite uses no index for a bare flag.
_IS_EMPTY = EmptyFile.is_empty == true()
_IS_CHECKED = EmptyFile.checked == true()
_IS_UNCHECKED = EmptyFile.checked == false()
_IS_IN_DRAW = _IS_EMPTY & (EmptyFile.has_picture == true())

_ITS_SIGHTINGS = select(Sighting.id).where(Sighting.media_id == EmptyFile.media_id)
_ALL = select(Media).options(joinedload(Media.assigned), selectinload(Media.empty_file))
_FILES = _ALL.join(EmptyFile)


class MissRate(NamedTuple):
    sampled: int
    missed: int
    lower: float
    upper: float
    """Wilson's 95% interval, which holds for few files and for no miss at all."""

    @classmethod
    def of(cls, sampled: int, missed: int) -> Self:
        centre = missed + _Z**2 / 2
        spread = _Z * (missed * (sampled - missed) / max(sampled, 1) + _Z**2 / 4) ** 0.5
        lower, upper = (round((centre + sign * spread) / (sampled + _Z**2), 4) + 0.0 for sign in (-1, 1))
        return cls(sampled, missed, lower, upper)


def note_emptiness(media: Media, findings: Findings, replaced: Sequence[Media]) -> None:
    """After each analysis. That a person checked the file, or one that it replaces, stands."""
    is_empty = findings.status != "unreadable" and not findings.tracks
    if is_empty and media.empty_file is None:
        media.empty_file = EmptyFile(has_picture=False, checked=False)
    if row := media.empty_file:
        row.is_empty, row.near_miss = is_empty, findings.near_miss or 0.0
        row.has_faint_person = findings.has_faint_person
        for earlier in (each.empty_file for each in replaced):
            if earlier and earlier.checked:
                row.checked, row.checked_by = True, earlier.checked_by


def newest_files(session: Session, before: str | None, limit: int) -> Sequence[Media]:
    query = _ALL.order_by(Media.received_at.desc(), Media.id.desc())
    if before:
        query = query.where(tuple_(Media.received_at, Media.id) < (get_media(session, before).received_at, before))
    return session.scalars(query.limit(limit)).all()


def newest_without_sightings(session: Session, before: str | None, limit: int) -> Sequence[Media]:
    """Of the readable ones."""
    # IS NOT keeps SQLite on the order of ids, and off the indexes, whose rows it would have to sort.
    query = _FILES.where(EmptyFile.is_empty.is_not(False), ~_ITS_SIGHTINGS.exists()).order_by(EmptyFile.id.desc())
    if before:
        last = get_media(session, before).empty_file
        query = query.where(EmptyFile.id < (last.id if last else 0))
    return session.scalars(query.limit(limit)).all()


def likeliest_misses(session: Session, offset: int, limit: int) -> Sequence[Media]:
    """Of those that nobody has checked."""
    return _unchecked(session, _IS_EMPTY, (EmptyFile.near_miss.desc(), EmptyFile.id.desc()), offset, limit)


def next_of_sample(session: Session, offset: int, limit: int) -> Sequence[Media]:
    """A file's id is a hash of its bytes, so their order is a random one, and the same for everybody."""
    return _unchecked(session, _IS_IN_DRAW, (EmptyFile.media_id.asc(),), offset, limit)


def count_unchecked(session: Session) -> int:
    return session.scalars(select(func.count()).where(_IS_EMPTY, _IS_UNCHECKED)).one()


def miss_rate(session: Session) -> MissRate:
    """Over the files that come before the first unchecked one in the random order.

    The others were checked because they looked suspect, and would raise the rate.
    """
    sample = select(func.count()).select_from(EmptyFile).where(_IS_IN_DRAW, _IS_CHECKED)
    if end := session.scalar(select(func.min(EmptyFile.media_id)).where(_IS_IN_DRAW, _IS_UNCHECKED)):
        sample = sample.where(EmptyFile.media_id < end)
    missed = sample.where(_ITS_SIGHTINGS.where(Sighting.label != BLANK.name).exists())
    return MissRate.of(session.scalars(sample).one(), session.scalars(missed).one())


def _unchecked(
    session: Session, wanted: ColumnElement[bool], order: Sequence[ColumnElement[Any]], offset: int, limit: int
) -> Sequence[Media]:
    page = select(EmptyFile.id).where(wanted, _IS_UNCHECKED).order_by(*order).offset(offset).limit(limit)
    return session.scalars(_FILES.where(EmptyFile.id.in_(session.scalars(page).all())).order_by(*order)).all()
