"""Visits, and what people say of them."""

from datetime import datetime
from typing import Annotated, Literal

from fastapi import APIRouter, Body, Depends, Path, Query
from pydantic import BaseModel, Field

from panthoot_cloud.decisions.visits import Entry, VisitEditor
from panthoot_cloud.errors import RefusedError
from panthoot_cloud.languages.values import species
from panthoot_cloud.store.tables import Action, AgeClass, Sex
from panthoot_cloud.visits.reader import Visit, VisitReader
from panthoot_cloud.visits.search import latest_visits
from panthoot_cloud.visits.voting import LARGEST_COUNT
from panthoot_cloud.web.api.species import known_taxon
from panthoot_cloud.web.context import Filled, Limit, Reading, Reviewer, ThisHq
from panthoot_cloud.web.views import ActionView
from panthoot_core.protocol.fields import Words

router = APIRouter(prefix="/visits", tags=["visits"])

FileId = Annotated[str, Field(pattern="^[0-9a-f]{64}$")]
VisitId = Annotated[FileId, Path(description="Any file of the visit.")]


class Details(Filled, str_strip_whitespace=True):
    count: int | None = Field(None, ge=1, le=LARGEST_COUNT)
    sex: Sex | Literal["mixed"] | None = None
    age_class: AgeClass | Literal["mixed"] | None = None
    behaviour: str | None = Field(None, max_length=2000, pattern=r"^[^\x00]*$")
    note: str | None = Field(None, max_length=10_000, pattern=r"^[^\x00]*$")


class ObservationEntry(Details, extra="forbid"):
    """A detail that is left out is cleared."""

    label: Words | None = None
    was: Words | None = Field(None, description="Its label now. Without it, this is an animal that was missed.")
    file: FileId | None = Field(None, description="Where that animal is to be seen.")


class ObservationView(BaseModel):
    label: str
    count: int
    """A person's, or else as proposed."""
    proposed_count: int
    sex: str | None = None
    age_class: str | None = None
    behaviour: str | None = None
    note: str | None = None
    decided_by: str | None
    individuals: list[int]
    sightings: list[int]


class VisitView(BaseModel):
    id: str
    """That of its first file."""
    place: str
    start: datetime | None
    end: datetime | None
    """These two are None for a file with no true time, which is a visit of its own."""
    media: list[str]
    observations: list[ObservationView]
    checked_by: str | None
    digest: str


def _editor(
    hq: ThisHq,
    person: Reviewer,
    visit: VisitId,
    shown: Annotated[Words | None, Query(description="The visit's `digest` when you last looked.")] = None,
) -> VisitEditor:
    return VisitEditor(hq.store, person.name, visit, shown)


TheEditor = Annotated[VisitEditor, Depends(_editor)]


@router.get("")
def list_visits(
    session: Reading, before: FileId | None = None, limit: Limit = 100, unchecked: bool = False
) -> list[VisitView]:
    """The latest first, by the time at which they start. One with no observation is empty."""
    return list(map(view_of, latest_visits(VisitReader(session), before, limit, unchecked=unchecked)))


@router.get("/{visit}")
def read_visit(session: Reading, visit: VisitId) -> VisitView:
    return view_of(VisitReader(session).visit(visit))


@router.post("/{visit}", response_model=ActionView)
def settle(
    editor: TheEditor,
    session: Reading,
    hq: ThisHq,
    observations: Annotated[tuple[ObservationEntry, ...], Body(max_length=200)] = (),
    label: Annotated[Words | None, Body(description="For all that is in the visit; `blank` if nothing is.")] = None,
    check: Annotated[bool, Body()] = True,
) -> Action:
    """Change these observations, and mark the visit checked unless `check` is false."""
    entries = []
    for each in observations:
        details = each.model_dump(include=set(Details.model_fields), exclude_none=True)
        typed = None if each.was and each.label == species(each.was) else each.label  # as its page had filled it in
        if name := typed or each.was or label:
            entries.append(Entry(known_taxon(session, hq, name), details, each.was, each.file))
        elif details:
            raise RefusedError("Give the species of the animal that you add.")
    return editor.settle(entries, known_taxon(session, hq, label) if label else None, check=check)


@router.post("/{visit}/reopen", response_model=ActionView)
def reopen(editor: TheEditor) -> Action:
    return editor.reopen()


@router.post("/{visit}/split", response_model=ActionView)
def split(editor: TheEditor, file: Annotated[FileId, Body(embed=True)]) -> Action:
    """A new visit starts with that file."""
    return editor.split(file)


@router.post("/{visit}/join", response_model=ActionView)
def join(editor: TheEditor) -> Action:
    """With the visit before it at its place, which may be an hour earlier at most."""
    return editor.join()


def view_of(visit: Visit) -> VisitView:
    return VisitView(
        id=visit.id,
        place=visit.place.name,
        start=visit.start,
        end=visit.end,
        media=[file.id for file in visit.files],
        observations=[
            ObservationView(
                **each.details | {"count": each.count},
                label=each.taxon.name,
                proposed_count=each.proposed_count,
                decided_by=each.decided_by,
                individuals=sorted(each.individuals),
                sightings=[vote.id for vote in each.votes],
            )
            for each in visit.observations
        ],
        checked_by=visit.checked_by,
        digest=visit.digest,
    )
