"""The pages on which people label species: by answering HQ's questions, or many at once."""

from collections import Counter

from fastapi import APIRouter, Request, Response

from panthoot_cloud.accounts.users import Person
from panthoot_cloud.species.asking import ENOUGH_ANSWERS, an_unjudged_label, box_in_frame
from panthoot_cloud.species.region import CHOICES
from panthoot_cloud.web.api import sightings, species
from panthoot_cloud.web.context import Hq, Id, Reading, Reviewer, ThisHq
from panthoot_cloud.web.rendering import PAGE, render
from panthoot_core.protocol.fields import Words

router = APIRouter()

LOOKED_AHEAD = 8
"""Pictures arrive after their reports, so the best question may not have one yet."""


@router.get("/species")
def label_species(
    request: Request,
    session: Reading,
    hq: ThisHq,
    person: Reviewer,
    label: Words | None = None,
    like: Id | None = None,
    offset: Id = 0,
) -> Response:
    """Without a label, the questions. An empty one stands for the label that most needs review."""
    if label is None:
        return _question(request, session, hq, person, offset)
    return _many_at_once(request, session, hq, label, like, offset)


def _question(request: Request, session: Reading, hq: Hq, person: Person, skipped: int) -> Response:
    waiting = species.questions(session, hq, skipped, LOOKED_AHEAD)
    place, question = next((each for each in enumerate(waiting) if each[1].sighting.picture), (0, None))
    return render(
        request,
        "questions",
        question=question,
        detail=question and sightings.read_sighting(session, hq, person, question.sighting.id),
        frame=question and box_in_frame(session, question.sighting.id),
        answered=[taxon.name for taxon in hq.refiner.answered if taxon.lineage and not taxon.is_human],
        is_waiting=bool(waiting),
        skipped=skipped,
        next_skipped=skipped + place + 1,
        progress=species.progress(session, hq),
        enough_answers=ENOUGH_ANSWERS,
        regions=CHOICES,
    )


def _many_at_once(request: Request, session: Reading, hq: Hq, label: str, like: int | None, offset: int) -> Response:
    labels = species.list_labels(session, hq)
    waiting = sorted((each for each in labels if each.unjudged), key=lambda each: (len(each.lineage), -each.unjudged))
    # The counts may be older than the first sightings.
    label = label or (waiting[0].name if waiting else an_unjudged_label(session) or "animal")
    found = species.review(session, hq, label, like, offset, PAGE + 1)
    items, more = found[:PAGE], offset + PAGE if found[PAGE:] else None
    likely = Counter(each.label for item in items for each in item.suggestions[:2] if each.label != label)
    suggested = [name for name, _count in likely.most_common(5)]
    return render(
        request,
        "species",
        label=label,
        labels=labels,
        waiting=waiting,
        items=items,
        offset=offset,
        more=more,
        suggested=suggested,
    )
