"""Where the survey is, for an HQ that was given no species list."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from panthoot_cloud.store.tables import Deployment
from panthoot_cloud.store.tables.species import Region
from panthoot_core.species.regions import regions_at
from panthoot_core.species.site_list import SHIPPED

ELSEWHERE = "elsewhere"
"""No shipped list fits."""

CHOICES = (*SHIPPED, ELSEWHERE)


def survey_regions(session: Session) -> frozenset[str]:
    """The one that a person chose, or else those in which the cameras stand. None is known if it is empty."""
    if chosen := session.scalar(select(Region.name)):
        return frozenset([chosen])
    positions = session.execute(select(Deployment.latitude, Deployment.longitude).where(~Deployment.retired).distinct())
    known = ((north, east) for north, east in positions if north is not None and east is not None)
    return frozenset(region for position in known for region in regions_at(*position) or {ELSEWHERE})
