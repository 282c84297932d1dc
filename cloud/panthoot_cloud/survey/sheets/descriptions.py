"""Telling a person what an import or a correction does, in words that hold before it is done and after."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, time, timedelta

from panthoot_cloud.names import counted
from panthoot_cloud.store.tables import Correction, Deployment
from panthoot_cloud.survey.cameras.correction_scope import follows
from panthoot_cloud.survey.cameras.lookup import Cameras
from panthoot_cloud.survey.cameras.placement import PlacementChange


def as_typed(at: datetime | None, *, is_end: bool = False) -> str:
    """An end at midnight is typed as the last day."""
    if at and at.time() == time.min:
        return f"{at - timedelta(days=is_end):%Y-%m-%d}"
    return at.isoformat(" ", "seconds" if at.second else "minutes") if at else ""


def of_deployment(new: Deployment, old: Deployment | None) -> str:
    told = f"{new.camera.title} is {_whereabouts(new)}"
    if old is None:
        return f"{told}."
    return (
        f"{told}, as before." if _whereabouts(old) == _whereabouts(new) else f"{told}. Until now: {_whereabouts(old)}."
    )


def of_moves(moves: Iterable[PlacementChange], cameras: Cameras) -> Iterator[str]:
    """One sentence for all the files that move alike."""
    alike = defaultdict(list)
    for move in moves:
        alike[move.before.camera_id, move.after.camera_id, move.before.shift, move.after.shift].append(move)
    for (was, now, shift_before, shift), group in alike.items():
        shown = _range([move.captured_at for move in group])
        changes = [f"camera {cameras.by_id[now].title}"] * (was != now)
        changes += [f"true time {_range([move.after.taken_at for move in group])}"] * (shift != shift_before)
        instead = ", in place of an earlier correction" if shift_before not in (None, shift) else ""
        files = f"{counted(len(group), 'file')} of {cameras.by_id[was].title}, by the camera's clock {shown}"
        yield f"{files}: {', and '.join(changes) or 'placed anew'}{instead}."


def of_reach(correction: Correction, spared: int) -> str:
    """Of a correction that is not for one file."""
    files = " and ".join(filter(None, [correction.camera, correction.folder]))
    if not correction.is_listed:
        return f"Files of {files} that are still to come are corrected too."
    later = "are corrected for as long as this clock runs on" if follows(correction) else "are not corrected"
    others = f" It spares {counted(spared, 'file')} of another card, deployment or run of the clock." if spared else ""
    return f"Files of {files} that are still to come {later}.{others}"


def _whereabouts(deployment: Deployment) -> str:
    position = (
        "no position" if deployment.latitude is None else f"{deployment.latitude:.5f}, {deployment.longitude:.5f}"
    )
    end = f"until {as_typed(deployment.end, is_end=True)}" if deployment.end else "and still out"
    offset = [] if deployment.utc_offset is None else [f"UTC{deployment.utc_offset / 60:+g}"]
    downtimes = [
        f"down from {as_typed(datetime.fromisoformat(down))} until {as_typed(datetime.fromisoformat(up), is_end=True)}"
        for down, up in deployment.downtimes
    ]
    return ", ".join(
        [f"at {deployment.place} ({position}) from {as_typed(deployment.start)} {end}", *offset, *downtimes]
    )


def _range(times: Sequence[datetime | None]) -> str:
    known = sorted(filter(None, times))
    return " to ".join(dict.fromkeys(each.isoformat(" ", "minutes") for each in known[:1] + known[-1:])) or "no time"
