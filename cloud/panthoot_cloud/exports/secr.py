"""The capture and trap files of secr, for spatial capture-recapture."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from panthoot_cloud.errors import RefusedError
from panthoot_cloud.exports.source import ExportSource
from panthoot_cloud.individuals.portraits import require_ape
from panthoot_cloud.population.captures import Survey
from panthoot_cloud.population.secr_files import NOBODY
from panthoot_cloud.sightings.relabelling import may_be_ape
from panthoot_cloud.survey.captures import CaptureSession, captures_of
from panthoot_cloud.survey.sampling import require_effort
from panthoot_core.species.taxonomy import GREAT_APE, ape_species

_UNREVIEWED = "sighting(s) have a face that nobody has reviewed, and are left out"
_FACELESS = "sighting(s) of the species have no usable face"

_HEADER = """\
# read.capthist("captures.txt", {traps}, detector = "proximity", binary.usage = FALSE, noccasions = {occasions}, \
covnames = c("sex", "age"))
# Give secr.fit details = list(fastproximity = FALSE), since its shortcut takes usage for 0 or 1.
# session ID occasion detector sex age
"""


def write(source: ExportSource, folder: Path) -> None:
    options, species = source.options, require_ape(source.options.species)
    source.require_deployments("latitude")
    _account_for_the_unnamed(source, species)
    captures = captures_of(source.records(), options, exact=options.exact)
    require_effort(captures.sites)

    sessions = captures.sessions
    detectors = _identifiers(site.name for site in captures.sites)
    animals = _identifiers(each.name for each in source.individuals.values())
    traps = [f"traps-{each.survey.name}.txt" for each in sessions] if sessions[1:] else ["traps.txt"]
    for name, session in zip(traps, sessions, strict=True):
        _write_traps(folder / name, session.survey, detectors, captures.origin)
    counts = [each.survey.usage.shape[1] for each in sessions]
    with (folder / "captures.txt").open("w", encoding="utf-8") as file:
        file.write(
            _HEADER.format(traps=_in_r([f'"{name}"' for name in traps]), occasions=_in_r(list(map(str, counts))))
        )
        file.writelines(f"{line}\n" for session in sessions for line in _lines(session, animals, detectors))

    source.remarks.append(
        f"{sum(counts)} occasion(s) of {options.occasion_days} day(s) from {sessions[0].occasions.days[0]}, "
        f"in {len(sessions)} session(s), with {options.identities} identities."
    )
    if infants := set().union(*(each.survey.infants for each in sessions)):
        source.remarks.append(
            f"{len(infants)} dependent infant(s) have the age `infant`. "
            "panthoot's estimate leaves them out, and secr does so only if you subset them away."
        )


def _write_traps(path: Path, survey: Survey, detectors: Mapping[str, str], origin: str) -> None:
    with path.open("w", encoding="utf-8") as file:
        file.write(f"# detector, x and y in metres ({origin}), then the days that it worked in each occasion\n")
        for place, (x, y), usage in zip(survey.places, survey.positions, survey.usage, strict=True):
            file.write(f"{detectors[place]} {x:.1f} {y:.1f} {' '.join(f'{days:.9g}' for days in usage)}\n")


def _lines(session: CaptureSession, animals: Mapping[str, str], detectors: Mapping[str, str]) -> Iterator[str]:
    """Sexes are whole words, since R would read a column of F as FALSE."""
    survey = session.survey
    for who, place, occasion in sorted(
        survey.captures, key=lambda each: (each.occasion, animals[each.individual], each.place)
    ):
        covariates = f"{survey.sexes.get(who, 'NA')} {session.ages[who] or 'NA'}"
        yield f"{survey.name} {animals[who]} {occasion + 1} {detectors[place]} {covariates}"
    if not survey.captures:
        yield f"{survey.name} {NOBODY} {survey.usage.shape[1]} 0 NA NA"


def _account_for_the_unnamed(source: ExportSource, species: str) -> None:
    for file in source.timed_files(only_working=True):
        for seen in file.sightings:
            if seen.unreviewed & {species, GREAT_APE.name}:
                source.count(_UNREVIEWED, file)
            elif not seen.named and ape_species(seen.taxon) == species:
                source.count(_FACELESS, file)
            elif not seen.named and ape_species(seen.taxon) == GREAT_APE.name and may_be_ape(seen.taxon):
                source.count("sighting(s) without a face have a label too coarse to rule the species out", file)
    if (unreviewed := source.counted(_UNREVIEWED)) and source.options.unreviewed == "stop":
        raise RefusedError(
            f"{unreviewed} sighting(s) in this period have a face that nobody has reviewed, and would count as "
            "absences. Review them, or choose to leave them out."
        )
    if not source.counted(_FACELESS):
        source.remarks.append(f"0 {_FACELESS}.")


def _in_r(values: Sequence[str]) -> str:
    return f"c({', '.join(values)})" if values[1:] else values[0]


def _identifiers(names: Iterable[str]) -> dict[str, str]:
    """One word for each, which R reads as text. No two differ only in case or by a last point."""
    words: dict[str, str] = {}
    taken = {"na", NOBODY.casefold()}  # a missing value, and secr's mark for a session without captures
    for name in names:
        word = re.sub(r"[^\w.]", "_", name)
        while (key := word.casefold().removesuffix(".")) in taken:
            word += "_"
        taken.add(key)
        words[name] = word
    return words
