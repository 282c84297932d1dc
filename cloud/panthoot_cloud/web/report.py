"""The survey report: one HTML file that needs nothing else. It holds no position, no picture and no person."""

from pathlib import Path
from typing import Literal

from panthoot_cloud.exports import FORMATS, Format, FormatName
from panthoot_cloud.exports.options import TITLE
from panthoot_cloud.exports.source import ExportSource
from panthoot_cloud.languages import speaking
from panthoot_cloud.store.tables.sightings import may_hold_people
from panthoot_cloud.survey.figures import individual_figures, species_figures
from panthoot_cloud.survey.population import population_of
from panthoot_cloud.survey.sampling import first_and_last_day, sites_of
from panthoot_cloud.visits.reader import VisitReader
from panthoot_cloud.web.rendering import templates
from panthoot_core import __version__

ExportName = Literal[FormatName, "report"]


def write(source: ExportSource, path: Path) -> None:
    source.require_deployments()
    options, records = source.options, source.records()
    sites = sites_of(records.periods, options)
    with speaking(options.language):
        page = templates.get_template("report.html").render(
            options=options,
            default_title=TITLE,
            made=records.at,
            version=__version__,
            sites=sites,
            days=first_and_last_day(sites),
            species=[each for each in species_figures(records, sites, options.span) if not may_hold_people(each.taxon)],
            individuals=individual_figures(records, sites, options),
            population=population_of(records, options),
            visit_seconds=VisitReader(source.session).gap.seconds,
        )
    path.write_text(page, encoding="utf-8")
    source.remark_on_the_uncounted(records)


EXPORTS = FORMATS | {"report": Format("report", write, "survey-report.html")}
"""The report is an export like the others, but for being drawn with the pages' templates."""
