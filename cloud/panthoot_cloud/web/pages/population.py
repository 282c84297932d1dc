"""The Population page."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response, UploadFile
from fastapi.responses import RedirectResponse

from panthoot_cloud.population.outline import MAX_BYTES, outline_area
from panthoot_cloud.survey.cameras.lookup import all_cameras
from panthoot_cloud.web.api.population import Asked
from panthoot_cloud.web.context import Reading, Reviewer, ThisHq
from panthoot_cloud.web.rendering import render

router = APIRouter()


@router.get("/population")
def population(request: Request, session: Reading, hq: ThisHq, question: Annotated[Asked, Query()]) -> Response:
    found, is_current = hq.populations.latest(question)
    stations = sorted({each.station for each in all_cameras(session)})
    return render(request, "population", population=found, is_current=is_current, stations=stations)


@router.post("/population")
def measure_outline(request: Request, _: Reviewer, outline: UploadFile) -> Response:
    """Only its area matters, so that goes into the address, and the file is not kept."""
    area = outline_area(outline.filename or "The outline", outline.file.read(MAX_BYTES + 1))
    return RedirectResponse(f"/population?{request.url.include_query_params(area=f'{area:.6g}').query}", 303)
