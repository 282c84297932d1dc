"""The commands of `panthoot hq` that bring data in and take it out."""

from collections import Counter
from pathlib import Path
from typing import Annotated, Literal

import typer

from panthoot.commands.common import Config, Data, actor, group, load_settings, open_store, say
from panthoot.commands.estimate import (
    Buffer,
    BySex,
    Day,
    Identities,
    Infants,
    OccasionDays,
    Outline,
    Sessions,
    Species,
    Split,
    Station,
)

app = group("")

Table = Annotated[Path, typer.Argument(help="A CSV file or a workbook.", dir_okay=False)]
Dates = Annotated[
    Literal["day-first", "month-first", "year-first"] | None,
    typer.Option(help="Needed only if the table's dates could be read both ways."),
]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Say what this would do, and change nothing.")]


@app.command()
def export(
    context: typer.Context,
    to: Annotated[
        Literal["camtrap-dp", "megadetector", "secr", "camtrapr", "camtrapr-cameras", "unmarked", "geojson", "report"],
        typer.Argument(metavar="FORMAT", help="camtrap-dp, megadetector, secr, camtrapr, unmarked, geojson or report."),
    ],
    out: Annotated[Path, typer.Option(metavar="PATH", help="A folder or .zip for camtrap-dp and secr, else a file.")],
    start: Day = None,
    end: Day = None,
    station: Station = None,
    identities: Identities = "confirmed",
    checked: Annotated[bool, typer.Option("--checked", help="Only what a person has checked.")] = False,
    exact: Annotated[bool, typer.Option("--exact", help="True positions. They lead poachers to apes.")] = False,
    partial: Annotated[bool, typer.Option("--partial", help="Leave out the cameras that lack something.")] = False,
    title: Annotated[str | None, typer.Option(help="camtrap-dp and report: the project's.")] = None,
    language: Annotated[Literal["en", "fr"], typer.Option(help="report: English or French.")] = "en",
    design: Annotated[str | None, typer.Option(help="camtrap-dp: its samplingDesign (opportunistic).")] = None,
    licence: Annotated[
        Literal["CC-BY-NC-4.0", "CC-BY-4.0", "CC0-1.0"], typer.Option(help="camtrap-dp: of the data and the media.")
    ] = "CC-BY-NC-4.0",
    contact: Annotated[str | None, typer.Option(metavar="NAME", help="camtrap-dp: whom to ask about it.")] = None,
    email: Annotated[str | None, typer.Option(metavar="ADDRESS", help="camtrap-dp: the contact's.")] = None,
    species: Species = "chimpanzee",
    occasion_days: OccasionDays = 1,
    sessions: Sessions = "one",
    split: Split = None,
    buffer: Buffer = None,
    outline: Outline = None,
    by_sex: BySex = False,
    infants: Infants = False,
    unreviewed: Annotated[Literal["stop", "leave-out"], typer.Option(help="secr: if faces await review.")] = "stop",
    independent_minutes: Annotated[float | None, typer.Option(help="camtrapr: the least gap (30).")] = None,
    since: Annotated[
        Literal["last-record", "last-independent"], typer.Option(help="camtrapr: where a gap starts.")
    ] = "last-record",
    by: Annotated[Literal["individual", "species"], typer.Option(help="camtrapr: what a record is of.")] = "individual",
    data: Data = None,
    config: Config = None,
) -> None:
    """Write HQ's results for analysis, and say what they leave out."""
    from panthoot.api.hq import export_options
    from panthoot.api.population import area_of
    from panthoot_cloud.web.report import EXPORTS

    options = export_options(context.params | {"area": area_of(outline)})
    with open_store(load_settings(config, data=data)) as store:
        say("\n".join([*EXPORTS[to].export(store, options, actor(), out), f"Wrote {out}"]))


@app.command()
def deployments(
    table: Table,
    dates: Dates = None,
    utm_zone: Annotated[str | None, typer.Option(metavar="ZONE", help="For positions in UTM, such as 29N.")] = None,
    station: Annotated[str | None, typer.Option(metavar="NAME", help="Whose cameras, if HQ cannot tell.")] = None,
    dry_run: DryRun = False,
    data: Data = None,
    config: Config = None,
) -> None:
    """Import where and when the cameras stood."""
    from panthoot_cloud.decisions.survey_editor import SurveyEditor
    from panthoot_cloud.survey.sheets.columns import deployment_rows

    sheet = deployment_rows(str(table), table.read_bytes())
    with open_store(load_settings(config, data=data)) as store:
        work = SurveyEditor(store, actor(), dry_run=dry_run)
        summary, notes, _ = work.deploy(sheet, dates, utm_zone=utm_zone, station=station)
    say("\n".join([*notes, f"HQ {summary}."]))


@app.command()
def corrections(
    table: Table, dates: Dates = None, dry_run: DryRun = False, data: Data = None, config: Config = None
) -> None:
    """Import corrections of files' clocks or cameras."""
    from panthoot_cloud.decisions.survey_editor import SurveyEditor
    from panthoot_cloud.survey.sheets.columns import correction_rows

    sheet = correction_rows(str(table), table.read_bytes())
    with open_store(load_settings(config, data=data)) as store:
        summary, notes, _ = SurveyEditor(store, actor(), dry_run=dry_run).correct(sheet, dates)
    say("\n".join([*notes, f"HQ {summary}."]))


@app.command()
def catalogue(
    table: Table,
    dates: Dates = None,
    species: Annotated[str | None, typer.Option(help="Of the new individuals whose rows give none.")] = None,
    dry_run: DryRun = False,
    data: Data = None,
    config: Config = None,
) -> None:
    """Import a sheet of individuals, with their sex, births, deaths and mothers."""
    from panthoot_cloud.decisions.catalogue_import import import_catalogue
    from panthoot_cloud.survey.sheets.catalogue_reader import catalogue_rows

    sheet = catalogue_rows(str(table), table.read_bytes())
    with open_store(load_settings(config, data=data), create=True) as store:
        summary, notes, _ = import_catalogue(store, actor(), sheet, dates, species, dry_run=dry_run)
    say("\n".join([*notes, f"HQ {summary}."]))


@app.command()
def history(
    source: Annotated[Path, typer.Argument(help="A package's folder or .zip file, or a table.")],
    dates: Dates = None,
    station: Annotated[str | None, typer.Option(metavar="NAME", help="Of a package's cameras, if unclear.")] = None,
    dry_run: DryRun = False,
    data: Data = None,
    config: Config = None,
) -> None:
    """Import labels from a Camtrap DP package, a camtrapR record table or a Timelapse CSV file."""
    from panthoot_cloud.history.importing import Source, import_history
    from panthoot_cloud.history.matcher import HistoryMatcher
    from panthoot_core.species.site_list import SiteList

    settings, given = load_settings(config, data=data), Source.at(source)
    with open_store(settings, create=True) as store:
        site = SiteList.named(settings.species_list)
        summary, notes, _ = import_history(store, actor(), given, site, dates, station, dry_run=dry_run)
        say("\n".join([*notes, f"HQ {summary}."]))
        if not dry_run:
            HistoryMatcher(store).catch_up()


@app.command("import")
def import_stick(
    stick: Annotated[Path, typer.Argument(help="Where the stick is mounted.")], data: Data = None, config: Config = None
) -> None:
    """Store the outboxes on a USB stick, and put the receipts on it."""
    from panthoot_cloud.ingest import stick as sticks

    with open_store(load_settings(config, data=data)) as store:
        for station, counts in sticks.import_stick(store, stick).items():
            outcome = (
                f"{counts['stored']} stored, {counts['refused']} refused"
                if isinstance(counts, Counter)
                else f"not read: {counts}"
            )
            say(f"{station}: {outcome}")


@app.command()
def backup(
    out: Annotated[Path, typer.Argument(help="A new folder.")], data: Data = None, config: Config = None
) -> None:
    """Copy the database, the published bundles and the broker's keys. HQ may be running."""
    from panthoot_cloud.backup import back_up

    with open_store(settings := load_settings(config, data=data)) as store:
        back_up(store, settings.data, out)
    say(f"Wrote {out}. It holds exact positions and the broker's keys, so keep it safe.")


@app.command()
def restore(
    backup: Annotated[Path, typer.Argument(help="A folder that `backup` wrote.")],
    data: Data = None,
    config: Config = None,
) -> None:
    """Go back to a backup. HQ may be running. Stations then send again what the backup lacks."""
    from panthoot_cloud.backup import go_back

    go_back(
        load_settings(config, data=data), backup, lambda kept: say(f"What HQ held until now is backed up in {kept}")
    )
    say(f"Restored {backup}. Stations send again what it lacks, as they are heard.")
