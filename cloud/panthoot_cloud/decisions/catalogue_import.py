"""Bringing a sheet of individuals into the catalogue, as one change. Either all rows count or none does."""

from panthoot_cloud.decisions.catalogue import usual_ape
from panthoot_cloud.decisions.changes import Change, changing
from panthoot_cloud.decisions.profiles import add_individual, edit_profile
from panthoot_cloud.decisions.survey_editor import NOTES_AT_MOST, EditResult
from panthoot_cloud.errors import RefusedError
from panthoot_cloud.individuals.portraits import require_ape
from panthoot_cloud.individuals.profiles import all_individuals
from panthoot_cloud.names import counted, key, plain
from panthoot_cloud.store import Store
from panthoot_cloud.store.tables import Individual
from panthoot_cloud.survey.sheets.catalogue_reader import CatalogueReader, Entry
from panthoot_cloud.survey.sheets.columns import Sheet, at_row
from panthoot_cloud.survey.sheets.dates import DateOrder
from panthoot_cloud.survey.sheets.periods import is_unknown


def import_catalogue(
    store: Store,
    actor: str,
    sheet: Sheet,
    order: DateOrder | None = None,
    species: str | None = None,
    *,
    dry_run: bool = False,
) -> EditResult:
    """`species` is that of the new individuals whose rows give none. A sheet can be imported again."""
    reader = CatalogueReader(sheet, order)
    with changing(store, actor) as change:
        work, rows = _Import(change, require_ape(species or usual_ape(change.session))), []
        for where, cells in sheet.rows:
            with at_row(where):
                rows.append((where, entry := reader.read(cells), work.individual_of(entry)))
        edits = {who: work.describe(where, entry, who) for where, entry, who in rows}

        changed = sum(bool(told) for who, told in edits.items() if who not in work.new)
        what = f"{counted(len(rows), 'individual')}: {len(work.new):,} new and {changed:,} changed"
        what += "".join(f"; ignoring {each}" for each in sheet.ignored([]))
        action = change.commit("describe", f"{'would import' if dry_run else 'imported'} {what}")
        notes = [f"{who.name}: {', '.join(told)}" for who, told in edits.items() if told]
        notes = work.remarks + notes[:NOTES_AT_MOST] + ["And so on."] * (len(notes) > NOTES_AT_MOST)
        result = EditResult(action.summary, notes, None if dry_run else action)
        if dry_run:
            change.session.rollback()
        return result


class _Import:
    def __init__(self, change: Change, species: str) -> None:
        self.new: set[Individual] = set()
        self.remarks: list[str] = []
        self._change = change
        self._species = species
        self._by_name = {key(each.name): each for each in all_individuals(change.session)}
        self._by_letters = {plain(name): each for name, each in self._by_name.items()}
        self._by_code: dict[str, Individual] = {}
        self._listed: set[Individual] = set()

    def individual_of(self, entry: Entry) -> Individual:
        if (who := self._by_name.get(key(entry.name))) is None:
            if other := self._by_letters.get(plain(entry.name)):
                self._change.doubt(f"The catalogue also has {other.name}, which differs from {entry.name} by accents.")
            who = add_individual(self._change, entry.name, entry.species or self._species)
            self._by_name[key(entry.name)] = who
            self.new.add(who)
        if who in self._listed:
            raise RefusedError(f"{who.name} has a row already. Keep one.")
        if entry.species not in (None, who.species):
            raise RefusedError(f"{who.name} is in the catalogue as {who.species}, not {entry.species}.")
        if entry.code and self._by_code.setdefault(key(entry.code), who) is not who:
            raise RefusedError(f"{self._by_code[key(entry.code)].name} has the id {entry.code} already.")
        self._listed.add(who)
        return who

    def describe(self, where: str, entry: Entry, who: Individual) -> list[str]:
        """The sheet's notes join those of the profile, and so does a mother whom nobody lists."""
        profile, notes = dict(entry.profile), [entry.profile.get("notes", "")]
        if entry.mother and (mother := self._by_name.get(key(entry.mother)) or self._by_code.get(key(entry.mother))):
            profile["mother_id"] = mother.id
        elif entry.mother and not is_unknown(entry.mother):
            notes.append(f"Mother: {entry.mother}.")
            self.remarks.append(f"{where}: the mother of {who.name}, {entry.mother}, has no row and goes in the notes.")
        profile["notes"] = "\n".join(filter(None, [who.notes, *(each for each in notes if each not in who.notes)]))
        return edit_profile(self._change, who, profile)
