"""What a user can choose about an export."""

from typing import Literal, Self

from pydantic import Field, model_validator

from panthoot_cloud.languages import Language
from panthoot_cloud.survey.population import Question
from panthoot_core.protocol.fields import Words

Unreviewed = Literal["stop", "leave-out"]
Since = Literal["last-record", "last-independent"]
RecordsOf = Literal["individual", "species"]
Design = Literal["simpleRandom", "systematicRandom", "clusteredRandom", "experimental", "targeted", "opportunistic"]

Licence = Literal["CC-BY-NC-4.0", "CC-BY-4.0", "CC0-1.0"]
"""The three that GBIF takes."""

TITLE = "Camera-trap survey"


class Options(Question, frozen=True):
    """Those of the estimate are the report's."""

    checked: bool = False
    """Only what a person has checked."""
    exact: bool = False
    """True positions, for admins."""
    partial: bool = False
    """Leave out the cameras that lack something, instead of stopping."""

    language: Language = "en"
    """This is the report's."""

    title: Words = TITLE
    design: Design = "opportunistic"
    licence: Licence = "CC-BY-NC-4.0"
    contact: Words | None = None
    """A name. By default it is that of whoever exports."""
    email: Words | None = Field(None, pattern=r"^[^@\s]+@[^@\s]+$")
    """These five are Camtrap DP's."""

    unreviewed: Unreviewed = "stop"
    """This is secr's."""

    independent_minutes: float = Field(30, ge=0, le=525_600)
    since: Since = "last-record"
    by: RecordsOf = "individual"
    """These three are camtrapR's."""

    @model_validator(mode="after")
    def _has_checked_names(self) -> Self:
        if self.checked and self.identities == "automatic":
            raise ValueError("nobody has checked the automatic identities, so choose either those or what is checked")
        return self
