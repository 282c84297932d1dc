"""Deployments as stretches of time: which one a file falls in, and how long the cameras worked."""

from bisect import bisect
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from functools import cached_property
from itertools import pairwise

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from panthoot_cloud.errors import RefusedError
from panthoot_cloud.store.tables import Deployment, Media, now
from panthoot_cloud.survey.cameras.positions import Position, metres_between, position_of

Span = tuple[datetime, datetime]
"""From the first moment up to, but without, the second."""

ALWAYS: Span = (datetime.min, datetime.max)
DAY = timedelta(days=1)

SAME_PLACE_METRES = 100
"""Two GPS fixes under a canopy may differ by this much."""


@dataclass(frozen=True)
class Period:
    deployment: Deployment
    end: datetime
    """A deployment with no end counts up to its camera's latest file: nothing shows that it worked after that.

    One whose end is still to come counts up to now.
    """

    @cached_property
    def working(self) -> list[Span]:
        spans, since = [], self.deployment.start
        for down, up in sorted(self._downtimes):
            spans.append((since, min(down, self.end)))
            since = max(since, up)
        return [(start, end) for start, end in (*spans, (since, self.end)) if start < end]

    def is_working(self, moment: datetime) -> bool:
        return any(start <= moment < end for start, end in self.working)

    @property
    def _downtimes(self) -> list[Span]:
        return [(datetime.fromisoformat(down), datetime.fromisoformat(up)) for down, up in self.deployment.downtimes]


class Calendar:
    def __init__(self, session: Session) -> None:
        self._by_camera = {camera: list(_periods(session, own)) for camera, own in _by_camera(session).items()}
        self.periods = [period for periods in self._by_camera.values() for period in periods]

    def covers(self, camera: int) -> bool:
        return camera in self._by_camera

    def at(self, camera: int, moment: datetime | None) -> Period | None:
        periods = self._by_camera.get(camera, ()) if moment else ()
        return next((each for each in periods if moment and each.deployment.start <= moment < each.end), None)


class Turns:
    """The moments at which each camera was set up or taken down."""

    def __init__(self, session: Session) -> None:
        self._by_camera = {
            camera: sorted(at for each in own for at in (each.start, each.end) if at)
            for camera, own in _by_camera(session).items()
        }

    def are_one(self, camera: int, one: datetime | None, other: datetime | None) -> bool:
        """No turn lies between the two, so the camera had one view."""
        if not (turns := self._by_camera.get(camera)):
            return True
        return one is not None and other is not None and bisect(turns, one) == bisect(turns, other)


def span_of(first: date | None, last: date | None) -> Span:
    """Both days are included."""
    if first and last and last < first:
        raise RefusedError(f"The last day, {last}, is before the first, {first}.")
    end = datetime.combine(last + DAY, time.min) if last else datetime.max
    return datetime.combine(first or date.min, time.min), end


def days_worked(spans: Iterable[Span], within: Span = ALWAYS) -> float:
    """Time that two spans share counts once."""
    total, since = timedelta(), within[0]
    for start, end in sorted(spans):
        if (start := max(start, since)) < (end := min(end, within[1])):
            total, since = total + (end - start), end
    return total / DAY


def all_deployments(session: Session) -> list[Deployment]:
    """By place, and then by time."""
    standing = select(Deployment).where(~Deployment.retired)
    return list(session.scalars(standing.order_by(Deployment.place, Deployment.start)))


def settle_deployments(session: Session, changed: Collection[Deployment]) -> None:
    """A camera is in one place at a time, and a place has one position."""
    if not changed:
        return
    positions: dict[str, Position] = {}
    for deployments in _by_camera(session).values():
        for earlier, later in pairwise(deployments):
            if earlier.start == later.start or (earlier.end and _cut(earlier.end, later.start) > later.start):
                raise RefusedError(
                    f"Camera {later.camera.title} would be at {earlier.place} and at {later.place} "
                    f"on {later.start:%Y-%m-%d}. End the one deployment before the next starts."
                )
        for each in deployments:
            here = position_of(each)
            if here and (apart := metres_between(here, positions.setdefault(each.place, here))) > SAME_PLACE_METRES:
                raise RefusedError(
                    f"The place {each.place} would have two positions, {apart:.0f} m apart. "
                    "Correct one, or give each place its own name."
                )


def _by_camera(session: Session) -> dict[int, list[Deployment]]:
    found = defaultdict(list)
    for deployment in session.scalars(
        select(Deployment).where(~Deployment.retired).order_by(Deployment.start, Deployment.id)
    ):
        found[deployment.camera_id].append(deployment)
    return found


def _periods(session: Session, deployments: list[Deployment]) -> Iterable[Period]:
    for deployment, following in zip(deployments, [*(each.start for each in deployments[1:]), None], strict=True):
        present = now().replace(microsecond=0) + timedelta(minutes=deployment.utc_offset or 0)
        end = _cut(deployment.end, following) if deployment.end else following
        if deployment.end and end and end <= present:
            yield Period(deployment, end)
            continue
        latest = select(func.max(Media.taken_at)).filter_by(camera_id=deployment.camera_id)
        last = session.scalar(latest.where(Media.taken_at < end) if end else latest)
        shown = [last + timedelta(seconds=1)] if last else []
        if deployment.start <= max([present, *shown]):
            yield Period(deployment, max([deployment.start, *shown, *([present] if deployment.end else [])]))


def _cut(end: datetime, following: datetime | None) -> datetime:
    """An end that is only a date runs through that day, or until the camera is set up again on it."""
    return following if following and end.time() == time.min and end - DAY <= following < end else end
