"""Reading HQ's store, which may be running meanwhile."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import date

from pydantic import ValidationError
from sqlalchemy.orm import Session

from panthoot.api.inputs import AnyPath
from panthoot.api.loading import settings_of
from panthoot.api.population import Density, area_of
from panthoot_cloud.exports import rows
from panthoot_cloud.exports.options import Options
from panthoot_cloud.store import Store
from panthoot_cloud.survey.population import population_of
from panthoot_cloud.survey.records import read_records
from panthoot_cloud.survey.sampling import Identities, Sessions
from panthoot_core.errors import PanthootError, summarise

Day = date | str


class HQ:
    """Each method reads one moment of the store. Lists are of flat dictionaries, which `pandas.DataFrame` takes."""

    def __init__(self, data: AnyPath | None = None, **settings: object) -> None:
        """`data` is HQ's data folder. For PostgreSQL, give the setting `database` instead."""
        self._settings = settings_of({"data": data} | settings)
        with self._reading():  # so that a wrong folder is refused here
            pass

    def sightings(
        self,
        *,
        start: Day | None = None,
        end: Day | None = None,
        station: str | None = None,
        identities: Identities = "confirmed",
    ) -> list[rows.SightingRow]:
        """In order of time, less blanks and repeats that are held back. Both days are included.

        `identities="automatic"` adds the names that no person has confirmed.
        """
        options = export_options({"start": start, "end": end, "station": station, "identities": identities})
        with self._reading() as session:
            return rows.sighting_rows(session, options)

    def media(
        self, *, start: Day | None = None, end: Day | None = None, station: str | None = None
    ) -> list[rows.MediaRow]:
        """Every clip and photo in order of time, with the empty and the unreadable ones."""
        options = export_options({"start": start, "end": end, "station": station})
        with self._reading() as session:
            return rows.media_rows(session, options)

    def individuals(self) -> list[rows.IndividualRow]:
        """The catalogue, in the order of its names."""
        with self._reading() as session:
            return rows.individual_rows(session)

    def estimate_density(
        self,
        *,
        species: str = "chimpanzee",
        start: Day | None = None,
        end: Day | None = None,
        station: str | None = None,
        identities: Identities = "confirmed",
        occasion_days: int = 1,
        sessions: Sessions = "one",
        split: Day | None = None,
        buffer: float | None = None,
        outline: AnyPath | None = None,
        by_sex: bool = False,
        infants: bool = False,
    ) -> Density:
        """As `panthoot.estimate_density`, from the names that HQ holds. It is the figure of the Population page.

        `sessions` compares each year, quarter or month, and `split` the times before and from a day.
        """
        question = export_options(locals() | {"area": area_of(outline)})
        with self._reading() as session:
            found = population_of(read_records(session), question)
        return Density(**found.as_record(), text=found.as_text())

    @contextmanager
    def _reading(self) -> Iterator[Session]:
        with Store.open(self._settings, create=False) as store, store.snapshot() as session:
            yield session


def export_options(given: Mapping[str, object]) -> Options:
    """Of those that an export has. None stands for one that was not given."""
    try:
        return Options.model_validate(
            {name: given[name] for name in Options.model_fields if given.get(name) is not None}
        )
    except ValidationError as error:
        raise PanthootError(f"Bad option {summarise(error)}.") from error
