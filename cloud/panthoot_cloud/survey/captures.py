"""Capture histories from HQ's records. The Population page, the report and secr's files all take theirs from here."""

from dataclasses import dataclass
from datetime import date

import numpy as np

from panthoot_cloud.individuals.ages import age_class_on
from panthoot_cloud.individuals.portraits import require_ape
from panthoot_cloud.population.captures import Capture, Survey
from panthoot_cloud.store.tables import AgeClass
from panthoot_cloud.survey.figures import within
from panthoot_cloud.survey.records import Flags, Records
from panthoot_cloud.survey.sampling import Occasions, Sampling, Site, metres_of, occasions_of, site_numbers, sites_of
from panthoot_core.species.taxonomy import GREAT_APE, Taxon, ape_species


@dataclass(frozen=True)
class CaptureSession:
    occasions: Occasions
    survey: Survey
    first_seen: dict[str, date]
    ages: dict[str, AgeClass | None]
    """On the day of each one's first capture in the session."""


@dataclass(frozen=True)
class Captures:
    species: str
    sites: list[Site]
    unplaced: list[str]
    """The places that are left out for want of a position."""
    origin: str
    sessions: list[CaptureSession]
    """Empty if no camera with a position worked."""
    visits: int
    """Of the species, or of an ape that may be it, while these cameras worked."""
    unnamed_visits: int
    """Those of them in which nobody has a name."""
    outside: int
    """Named sightings that are left out because no deployment was working at their time."""


def captures_of(records: Records, sampling: Sampling, *, exact: bool = False) -> Captures:
    """An individual counts once for a place and an occasion, and only while the camera that saw it worked."""
    species, everywhere = require_ape(sampling.species), sites_of(records.periods, sampling)
    sites = [site for site in everywhere if site.position]
    unplaced = [site.name for site in everywhere if not site.position]
    if not sites:
        return Captures(species, [], unplaced, "", [], 0, 0, 0)
    origin, positions = metres_of(sites, exact=exact)
    places, named, observed = [site.name for site in sites], records.named, records.observed
    individuals = {number: each for number, each in records.individuals.items() if each.species == species}
    is_trusted = sampling.trusts(named)
    rows = np.flatnonzero(is_trusted & np.isin(named.individual, list(individuals)))
    rows = rows[named.time[rows].argsort()]
    who, time, site = named.individual[rows], named.time[rows], site_numbers(sites, named.period[rows])
    apes = np.flatnonzero(_may_be(records, species)[observed.label])
    ape_site, visits = site_numbers(sites, observed.period[apes]), set()

    sessions = []
    for occasions in occasions_of(sites, sampling):
        occasion = occasions.holding(site, time)
        own = np.flatnonzero(occasion >= 0)
        entries = np.unique(np.column_stack([who, site, occasion])[own], axis=0).tolist()
        firsts = own[np.unique(who[own], return_index=True)[1]]
        days = {individuals[int(who[row])]: time[row].item().date() for row in firsts}
        ages = {each.name: age_class_on(each, day) for each, day in days.items()}
        survey = Survey(
            places,
            positions,
            occasions.usage,
            {Capture(individuals[number].name, places[at], when) for number, at, when in entries},
            {each.name: each.sex for each in days if each.sex},
            {name for name, age in ages.items() if age == "infant"},
            occasions.name,
        )
        sessions.append(CaptureSession(occasions, survey, {each.name: day for each, day in days.items()}, ages))
        visits |= set(observed.visit[apes[occasions.holding(ape_site, observed.time[apes]) >= 0]].tolist())
    unnamed = visits - set(named.visit[is_trusted].tolist())
    outside = (named.period[rows] < 0) & within(time, sampling.span)
    if sampling.station:
        cameras = [records.periods[number].deployment.camera_id for each in everywhere for number in each.periods]
        outside &= np.isin(named.camera[rows], cameras)
    return Captures(species, sites, unplaced, origin, sessions, len(visits), len(unnamed), int(outside.sum()))


def _may_be(records: Records, species: str) -> Flags:
    """For each label."""
    taxa = (Taxon(*each) for each in records.labels.items())
    return np.array([each.is_ape and ape_species(each) in (species, GREAT_APE.name) for each in taxa], bool)
