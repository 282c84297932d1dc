"""An individual's age class on any day. Births and deaths are known to the year, the month or the day."""

import calendar
from bisect import bisect_right
from datetime import date
from typing import get_args

from panthoot_cloud.store.tables import AgeClass, Individual

AGE_CLASSES: tuple[AgeClass, ...] = get_args(AgeClass)

CLASS_STARTS = {"gorilla": (4, 8, 12, 35)}
USUAL_CLASS_STARTS = 5, 10, 15, 40
"""The ages in years at which each class after `infant` begins. These are round figures; sites differ."""


def days_of(period: str) -> tuple[date, date]:
    """The first and the last of `2012`, `2012-05` or `2012-05-31`."""
    year, *rest = map(int, period.split("-"))
    match rest:
        case []:
            return date(year, 1, 1), date(year, 12, 31)
        case [month]:
            return date(year, month, 1), date(year, month, calendar.monthrange(year, month)[1])
    return date(year, *rest), date(year, *rest)


def age_class_on(individual: Individual, day: date) -> AgeClass | None:
    """From its birth if that is known, and else the class that people gave it for that time."""
    if individual.born is None:
        later = (age_class for until, age_class in individual.former_age_classes if day.isoformat() < until)
        return next(later, individual.age_class)
    first, last = days_of(individual.born)
    birth = first + (last - first) / 2
    years = day.year - birth.year - ((day.month, day.day) < (birth.month, birth.day))
    return AGE_CLASSES[bisect_right(CLASS_STARTS.get(individual.species, USUAL_CLASS_STARTS), years)]


def latest_age_class(individual: Individual, today: date) -> AgeClass | None:
    """The dead grow no older."""
    return age_class_on(individual, days_of(individual.died)[0] if individual.died else today)


def former_classes_once(individual: Individual, since: date) -> list[list[str]]:
    """Its former classes, once a new one holds from this day. Earlier days keep the class that they had."""
    day = since.isoformat()
    kept = [each for each in individual.former_age_classes if each[0] <= day]
    ended = next((each for until, each in individual.former_age_classes if until > day), individual.age_class)
    return kept if ended is None or (kept and kept[-1][0] == day) else [*kept, [day, ended]]
