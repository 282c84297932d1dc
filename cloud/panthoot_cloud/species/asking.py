"""What HQ asks people about species, and how far their answers have brought it."""

from collections.abc import Iterator, Sequence
from itertools import chain, zip_longest
from typing import NamedTuple

import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import Session

from panthoot_cloud.errors import NotFoundError
from panthoot_cloud.reclassification.review import similarity_order, suggestions
from panthoot_cloud.sightings.labels import UNJUDGED
from panthoot_cloud.species.fits import Lesson
from panthoot_cloud.species.reading import only_named
from panthoot_cloud.store.tables import Action, Sighting
from panthoot_core.species.taxonomy import Guess
from panthoot_core.vision.boxes import Box

REVIEWED_AT_ONCE = 3000
"""Of a label's sightings, the latest. Older ones follow as these are judged."""

ENOUGH_ANSWERS = 40
"""With fewer, the estimate runs high: HQ cannot doubt a species that it has not met."""

Asked = tuple[int, Lesson | None]
"""A sighting, with what was learnt about it, if it has been fitted."""


class Progress(NamedTuple):
    sightings: int
    answers: int
    right: float | None
    """The share of the sightings that HQ takes to be at the right species, or to be rightly blank."""
    is_enough: bool


class Frame(NamedTuple):
    width: int
    height: int
    box: Box


def progress_of(session: Session, lessons: Sequence[Lesson], precision: float) -> Progress:
    """Naming a face teaches HQ too, but nothing of the other species, so it does not count as an answer."""
    sightings = sum(len(each.sightings) for each in lessons)
    judged = sum(len(each.answers) for each in lessons)
    named = only_named(session)
    answers = sum(each.sightings[row] not in named for each in lessons for row in each.answers)
    chances = [each.result.right for each in lessons if each.result.right is not None]
    right = float(np.concatenate(chances).mean()) if chances else None
    is_sure = answers >= ENOUGH_ANSWERS and (right is None or right >= precision)
    return Progress(sightings, answers, right, is_sure or 0 < sightings == judged)


def is_wanted(session: Session) -> bool:
    """Whether the survey is new: it has animals to ask about, and few answers so far."""
    answers = select(Action.id).where(Action.kind == "correct", ~Action.undone)
    if session.scalar(answers.offset(ENOUGH_ANSWERS - 1).limit(1)):
        return False
    return an_unjudged_label(session) is not None


def an_unjudged_label(session: Session) -> str | None:
    return session.scalar(select(Sighting.label).where(Sighting.kind == "animal", UNJUDGED).limit(1))


def most_useful(session: Session, lessons: Sequence[Lesson]) -> Iterator[Asked]:
    """Each embedder's questions in turn, less those that were judged or held back since they were chosen."""
    for sighting, lesson in filter(None, chain.from_iterable(zip_longest(*map(_questions, lessons)))):
        if session.scalar(select(Sighting.id).where(Sighting.id == sighting, UNJUDGED)):
            yield sighting, lesson


def side_by_side(session: Session, lessons: Sequence[Lesson], label: str, like: int | None) -> Iterator[Asked]:
    """One label's unjudged sightings by their looks, or nearest to `like` first. Those not yet fitted come last."""
    lessons = [lesson for lesson in lessons if like is None or like in lesson.rows]
    if like is not None and not lessons:
        raise NotFoundError(f"Sighting {like} is no animal, or has not been fitted yet.")
    latest = select(Sighting.id).where(Sighting.label == label, UNJUDGED).order_by(Sighting.id.desc())
    left = dict.fromkeys(session.scalars(latest.limit(REVIEWED_AT_ONCE)))
    for lesson in lessons:
        own, whole = [sighting for sighting in reversed(left) if sighting in lesson.rows], lesson.result.space
        space = whole[[lesson.rows[sighting] for sighting in own]]
        for place in similarity_order(space) if like is None else np.argsort(-space @ whole[lesson.rows[like]]):
            del left[own[place]]
            yield own[place], lesson
    yield from left.items()


def suggested(sighting: int, lesson: Lesson | None) -> list[Guess]:
    return suggestions(lesson.result, lesson.rows[sighting]) if lesson else []


def box_in_frame(session: Session, sighting: int) -> Frame | None:
    """Where it is in its photo, if the photo's size is known."""
    found = session.get_one(Sighting, sighting)
    width, height = found.media.width, found.media.height
    return Frame(width, height, found.boxes[0].box) if width and height else None


def _questions(lesson: Lesson) -> Iterator[Asked]:
    return ((lesson.sightings[row], lesson) for row in lesson.questions)
