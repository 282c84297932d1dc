"""Clearing a sighting that was wrongly taken for a person."""

from typing import Annotated

from fastapi import APIRouter, Body

from panthoot_cloud.decisions.catalogue import Catalogue
from panthoot_cloud.store.tables import Action
from panthoot_cloud.web.api.species import known_taxon
from panthoot_cloud.web.context import Admin, Id, Reading, ThisHq
from panthoot_cloud.web.views import ActionView
from panthoot_core.protocol.fields import Words

router = APIRouter(tags=["sightings"])


@router.post("/sightings/{sighting}/clear", response_model=ActionView)
def clear(
    session: Reading, hq: ThisHq, admin: Admin, sighting: Id, label: Annotated[Words, Body(embed=True)] = "animal"
) -> Action:
    """Nobody is in it: everyone may see its picture, faces and file again."""
    return Catalogue(hq.store, admin.name).clear(sighting, known_taxon(session, hq, label))
