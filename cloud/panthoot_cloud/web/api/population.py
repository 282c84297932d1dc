"""How many animals there are."""

from typing import Annotated, Any

from fastapi import APIRouter, Query

from panthoot_cloud.survey.population import Question
from panthoot_cloud.web.context import Filled, ThisHq

router = APIRouter(tags=["survey"])


class Asked(Filled, Question, frozen=True):
    pass


@router.get("/population")
def read_population(hq: ThisHq, question: Annotated[Asked, Query()]) -> dict[str, Any]:
    """With the keys of `panthoot estimate density --json`. With too few recaptures, the answer is 409."""
    found, is_current = hq.populations.latest(question)
    return found.as_record() | {"is_current": is_current}
