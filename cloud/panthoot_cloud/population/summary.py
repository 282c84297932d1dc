"""An estimate as data and in words."""

from dataclasses import asdict
from typing import Any

from panthoot_cloud.population.estimate import Estimate, Interval

ROUGH = 3.0
"""The ratio of the upper limit to the lower beyond which an estimate is called rough: an error of about 30%."""

FAR_BEYOND = 1.5
"""Times the surveyed area."""


def as_record(estimate: Estimate, outline: float | None = None) -> dict[str, Any]:
    """`outline` is an area in km², to count the animals in instead of the surveyed area."""
    return {
        "density": estimate.density.value,
        **{key: getattr(estimate.density, key) for key in ("se", "lower", "upper")},
        **{
            key: getattr(estimate, key)
            for key in ("g0", "sigma", "individuals", "captures", "infants_left_out", "buffer", "party_size")
        },
        "plain": estimate.plain._asdict(),
        "area": outline or estimate.area,
        "animals": estimate.animals(outline)._asdict(),
        "sexes": [asdict(each) for each in estimate.sexes],
        "periods": [
            {
                "name": each.name,
                "individuals": each.individuals,
                "density": each.density and each.density._asdict(),
                "change": each.change and each.change._asdict(),
            }
            for each in estimate.periods
        ],
        "cautions": cautions(estimate, outline),
    }


def as_text(estimate: Estimate, outline: float | None = None) -> str:
    ground = "of the outline" if outline else f"within {estimate.buffer:.0f} m of a camera"
    rows = [
        ("density", _with_limits(estimate.density, " animals a km²")),
        (
            "animals",
            f"{_with_limits(estimate.animals(outline))} in the {short(outline or estimate.area)} km² {ground}",
        ),
        ("detection", _detection(estimate.g0, estimate.sigma)),
        *((f"{each.sex}s", f"{_detection(each.g0, each.sigma)}, {each.share:.0%} of all") for each in estimate.sexes),
        ("seen", f"{estimate.individuals} individuals in {estimate.captures} captures"),
    ]
    for period in estimate.periods if len(estimate.periods) > 1 else ():
        density = _with_limits(period.density, " a km²") if period.density else "nobody was seen"
        change = f", {_with_limits(period.change, ' times the first')}" if period.change else ""
        rows.append((f"period {period.name}", density + change))
    width = max(len(name) for name, _ in rows)
    return "\n".join([*(f"{name:<{width}}  {text}" for name, text in rows), *cautions(estimate, outline)])


def cautions(estimate: Estimate, outline: float | None = None) -> list[str]:
    """What a reader must know before citing the figure."""
    found = []
    if estimate.better_buffer:
        buffer, density = estimate.better_buffer
        found.append(
            f"The buffer of {estimate.buffer:g} m is too short for a sigma of {estimate.sigma:.0f} m. "
            f"With {buffer:g} m, the density is {short(density)}."
        )
    if estimate.party_size > 1:
        found.append(
            f"These animals travel in parties of about {estimate.party_size:.1f}, so the intervals are widened. "
            f"Unwidened, the density's is {short(estimate.plain.lower)} to {short(estimate.plain.upper)}."
        )
    if is_rough(estimate):
        found.append("The estimate is rough. More cameras, over more ground or for longer, would narrow it.")
    if len(estimate.periods) > 1:
        found.append(
            "The density over all periods takes each for a new sample. If the same animals stayed, "
            "its interval is too narrow: cite each period's own."
        )
    if is_far_beyond(estimate, outline):
        found.append(
            f"The cameras sampled {short(estimate.area)} km². The number assumes the same density in all the outline."
        )
    if estimate.infants_left_out:
        found.append(f"{estimate.infants_left_out} dependent infant(s) are left out.")
    return found


def is_rough(estimate: Estimate) -> bool:
    return estimate.density.upper > ROUGH * estimate.density.lower


def is_far_beyond(estimate: Estimate, outline: float | None) -> bool:
    return outline is not None and outline > FAR_BEYOND * estimate.area


def _detection(g0: float, sigma: float) -> str:
    return f"g0 {short(g0)}, sigma {short(sigma)} m"


def _with_limits(interval: Interval, unit: str = "") -> str:
    return f"{short(interval.value)}{unit} (95%: {short(interval.lower)} to {short(interval.upper)})"


def short(number: float) -> str:
    return f"{number:.3g}" if number < 100 else f"{number:.0f}"
