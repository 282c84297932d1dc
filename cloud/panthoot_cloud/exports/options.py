"""What a user can choose about an export."""

from datetime import date
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from panthoot_cloud.survey.cameras.deployments import Span, span_of
from panthoot_core.protocol.fields import Words

Day = Annotated[date, Field(ge=date(1970, 1, 1), le=date(2199, 12, 31))]

Identities = Literal["confirmed", "automatic"]
Unreviewed = Literal["stop", "leave-out"]
Since = Literal["last-record", "last-independent"]
RecordsOf = Literal["individual", "species"]
Design = Literal["simpleRandom", "systematicRandom", "clusteredRandom", "experimental", "targeted", "opportunistic"]


class Options(BaseModel, frozen=True, extra="forbid", use_attribute_docstrings=True):
    start: Day | None = None
    end: Day | None = None
    """Both days are included."""
    station: Words | None = None
    identities: Identities = "confirmed"
    """`automatic` adds the names that no person has confirmed."""
    exact: bool = False
    """True positions, for admins."""
    partial: bool = False
    """Leave out the cameras that lack something, instead of stopping."""

    title: Words = "Camera-trap survey"
    design: Design = "opportunistic"
    """These two are Camtrap DP's."""

    species: Words = "chimpanzee"
    occasion_days: int = Field(1, ge=1, le=366)
    unreviewed: Unreviewed = "stop"
    """These three are secr's."""

    independent_minutes: float = Field(30, ge=0, le=525_600)
    since: Since = "last-record"
    by: RecordsOf = "individual"
    """These three are camtrapR's."""

    @property
    def span(self) -> Span:
        return span_of(self.start, self.end)
