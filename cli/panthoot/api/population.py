"""Estimating how many animals there are."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from panthoot.api.inputs import AnyPath, as_path, listed
from panthoot.api.results import Result
from panthoot_cloud.population.estimate import estimate
from panthoot_cloud.population.outline import outline_area
from panthoot_cloud.population.secr_files import read_surveys
from panthoot_cloud.population.summary import as_record, as_text


@dataclass(frozen=True)
class Density(Result):
    """A population estimate. It prints in words, with its cautions; docs/population.md explains each figure."""

    density: float
    """Animals a km², with its standard error and 95% limits."""
    se: float
    lower: float
    upper: float
    g0: float
    sigma: float
    """In metres."""
    individuals: int
    captures: int
    infants_left_out: int
    buffer: float
    party_size: float
    plain: dict[str, float]
    area: float
    animals: dict[str, float]
    sexes: list[dict[str, Any]]
    periods: list[dict[str, Any]]
    cautions: list[str]
    text: str = field(repr=False)
    visits: int | None = None
    unnamed_visits: int | None = None
    """These two are of apes, and only HQ knows them."""

    def __str__(self) -> str:
        return self.text


def estimate_density(
    captures: AnyPath,
    traps: AnyPath | Iterable[AnyPath],
    *,
    buffer: float | None = None,
    outline: AnyPath | None = None,
    by_sex: bool = False,
    infants: bool = False,
) -> Density:
    """Animals a km² by spatially explicit capture-recapture, from secr's capture file and trap files.

    `buffer` is in metres, and by default chosen from sigma. `outline` is a GeoJSON file to count the animals in.
    `by_sex` gives each sex its own g0 and sigma, and `infants` counts dependent infants too.
    """
    area = area_of(outline)
    surveys = read_surveys(as_path(captures), [as_path(each) for each in listed(traps)])
    found = estimate(surveys, buffer=buffer, by_sex=by_sex, infants=infants)
    return Density(**as_record(found, area), text=as_text(found, area))


def area_of(outline: AnyPath | None) -> float | None:
    return outline_area(str(outline), as_path(outline).read_bytes()) if outline else None
