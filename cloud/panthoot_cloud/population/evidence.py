"""Whether a survey has enough recaptures for an estimate."""

from collections import Counter
from collections.abc import Sequence

from panthoot_cloud.errors import RefusedError
from panthoot_cloud.population.captures import Sex, Survey

LEAST = {"individuals": 5, "recaptures": 5, "recaptures at a new place": 3}
"""Floors, not targets: three figures are fitted, and only moves between places say anything of sigma."""


class TooFewError(RefusedError):
    """The message says what is missing."""

    def __init__(self, message: str, found: Sequence[int] = (), sex: Sex | None = None) -> None:
        super().__init__(message)
        self.found = found
        """How many there are of each in `LEAST`. Empty if they are enough, and yet do not settle the fit."""
        self.least = list(LEAST.values())
        self.sex = sex


def require_recaptures(surveys: Sequence[Survey], sex: Sex | None = None) -> None:
    found = sum((_evidence(survey, sex) for survey in surveys), Counter[str]())
    if missing := [f"{least} {what} (it has {found[what]})" for what, least in LEAST.items() if found[what] < least]:
        advice = "Record the sex of more, or estimate both sexes as one" if sex else "Name more visits, or survey on"
        if not sex and found["recaptures"] >= LEAST["recaptures"] and not found["recaptures at a new place"]:
            advice = "Set cameras close enough for one animal to pass several"
        message = f"An estimate{f' for {sex}s' if sex else ''} needs at least {', '.join(missing)}. {advice}."
        raise TooFewError(message, [found[what] for what in LEAST], sex)


def _evidence(survey: Survey, sex: Sex | None) -> Counter[str]:
    """Animals that come back together are one recapture, and cameras at one position are one place."""
    positions = dict(zip(survey.places, map(tuple, survey.positions), strict=True))
    visited: dict[str, set[tuple[float, ...]]] = {}
    returns, moves = set(), set()
    for individual, place, occasion in sorted(survey.captures, key=lambda each: (each.occasion, each.place)):
        if sex is None or survey.sexes.get(individual) == sex:
            if before := visited.setdefault(individual, set()):
                returns.add((place, occasion))
                if positions[place] not in before:
                    moves.add((place, occasion))
            before.add(positions[place])
    return Counter(dict(zip(LEAST, map(len, (visited, returns, moves)), strict=True)))
