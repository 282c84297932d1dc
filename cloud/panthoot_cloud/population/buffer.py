"""Choosing the masks. They depend on sigma, and sigma on them, so the two are found in turns."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from panthoot_cloud.errors import RefusedError
from panthoot_cloud.population.captures import Reals, Survey
from panthoot_cloud.population.fit import detections_of, maximise, unsettled
from panthoot_cloud.population.likelihood import Detection, Terms
from panthoot_cloud.population.mask import mask_around

LEAST_SIGMAS = 4.0
"""The usual rule for a buffer. A long survey needs more, since it sees animals from further away."""

EDGE_CHANCE = 3e-4
"""That the busiest place ever sees an animal from the edge of the buffer."""

SLACK = 1.15
"""A mask is made this much wider and finer than needed, so that it still serves when sigma has moved a little."""

WIDEST = 2.0
"""Times the buffer that is needed. Ground further out changes no figure."""

SHORTEST = 0.1
"""Times the buffer that is needed. Less is a slip, such as kilometres for metres."""

EDGE_REFINEMENT = 3
"""How much finer the mask is if the buffer is too short, since its exact edge then matters."""

MAX_CELLS = 30_000_000
"""Points of the masks, times places, individuals or kinds of capture. About 2 GB are needed at this size."""

MAX_TURNS = 8


class Settled(NamedTuple):
    terms: list[Terms]
    parameters: Reals
    buffer: float
    is_short: bool


class _Needs(NamedTuple):
    buffer: float
    """The least, in metres."""
    spacing: float
    """The widest."""
    is_short: bool


def first_guess(surveys: Sequence[Survey]) -> Detection:
    """Sigma from the spread of each individual's captures, and g0 from how often they came back."""
    squares = [
        cdist(each.counts @ each.positions / each.counts.sum(axis=1, keepdims=True), each.positions, "sqeuclidean")
        for each in surveys
    ]
    pairs = list(zip(surveys, squares, strict=True))
    recaptures = sum(len(each.captures) - len(each.individuals) for each in surveys)
    variance = sum(float((each.counts * square).sum()) for each, square in pairs) / (2 * recaptures)
    exposure = sum(float((np.exp(-square / (2 * variance)) @ each.effort).sum()) for each, square in pairs)
    return Detection(recaptures / max(exposure, 2 * recaptures), math.sqrt(variance))


def settle(surveys: Sequence[Survey], parameters: Reals, given: float | None) -> Settled:
    """The best parameters, on masks that suit them."""
    needs = _needs(surveys, parameters, given)
    for _ in range(MAX_TURNS):
        buffer = min(given, WIDEST * needs.buffer) if given else float(f"{SLACK * needs.buffer:.2g}")
        spacing = needs.spacing / SLACK
        terms = _terms(surveys, buffer, spacing)
        parameters = maximise([terms], parameters)
        needs = _needs(surveys, parameters, given)
        if (buffer >= needs.buffer or buffer == given) and spacing <= SLACK * needs.spacing:
            return Settled(terms, parameters, buffer, needs.is_short)
    raise unsettled()


def _needs(surveys: Sequence[Survey], parameters: Reals, given: float | None) -> _Needs:
    detections = detections_of(parameters)
    effort = max(each.effort.max() for each in surveys)
    buffer = max(
        sigma * max(LEAST_SIGMAS, math.sqrt(2 * math.log1p(g0 * effort / EDGE_CHANCE))) for g0, sigma in detections
    )
    spacing = _widest_spacing(surveys, min(each.sigma for each in detections), buffer)
    if given and given < SHORTEST * buffer:
        raise RefusedError(f"A buffer of {given:g} m is far too short for these animals. Try {buffer:.0f} m, or none.")
    is_short = given is not None and SLACK * given < buffer
    return _Needs(buffer, spacing / EDGE_REFINEMENT if is_short else spacing, is_short)


def _widest_spacing(surveys: Sequence[Survey], sigma: float, buffer: float) -> float:
    """Fine enough to sum the peak of chance around each centre. The factors come from trials against finer masks."""
    # Captures fix a centre to about sigma / sqrt(their number). Cameras that are close together fix it to a thin ring.
    captures = np.quantile(np.concatenate([each.counts.sum(axis=1) for each in surveys]), 0.9)
    extent = min(math.hypot(*np.ptp(each.positions, axis=0)) for each in surveys)
    fine = min(1.3 * sigma / math.sqrt(captures), max(extent / 12, sigma / 6))
    # A survey too large for that has many individuals, over whom the errors of a coarser grid cancel.
    work = sum(mask_around(each.positions, SLACK * buffer, buffer / 4).area * 1e6 * _rows(each) for each in surveys)
    return min(0.6 * sigma, max(fine, SLACK**2 * math.sqrt(work / MAX_CELLS)))


def _terms(surveys: Sequence[Survey], buffer: float, spacing: float) -> list[Terms]:
    _require_room(sum(len(each.places) for each in surveys) * (2 * buffer / spacing) ** 2)
    masks = [mask_around(each.positions[each.effort > 0], buffer, spacing) for each in surveys]
    _require_room(sum(len(mask.points) * _rows(each) for each, mask in zip(surveys, masks, strict=True)))
    return list(map(Terms, surveys, masks))


def _rows(survey: Survey) -> int:
    _, occasion, place = survey.histories
    kinds = set(zip(place.tolist(), survey.usage[place, occasion].tolist(), strict=True))
    return max(len(survey.places), len(survey.individuals), len(kinds))


def _require_room(cells: float) -> None:
    if cells > MAX_CELLS:
        raise RefusedError(
            "This survey covers too many home ranges to fit at once. Estimate its areas or periods one at a time."
        )
