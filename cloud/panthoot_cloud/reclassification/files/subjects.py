"""What the formats share: a labelled photo or box, and the place in the file where its label is written."""

from collections.abc import Callable, Iterable
from typing import Annotated, Any, NamedTuple

from pydantic import AfterValidator, BaseModel, Field, ValidationError

from panthoot_cloud.reclassification.detections import Labelled
from panthoot_core.errors import PanthootError, summarise
from panthoot_core.species.taxonomy import BLANK, Guess, taxon_of
from panthoot_core.vision.boxes import Box

Fields = dict[str, Any]
"""An object of the document itself, so that changing it changes the file."""

ORIGINAL = "original_"
RECLASSIFICATION = "reclassification"

_KINDS = {"0": "photo", "1": "animal", "2": "person", "3": "vehicle"}


def _is_label(label: str) -> str:
    taxon_of(label)
    return label


Label = Annotated[str, AfterValidator(_is_label)]
Score = Annotated[float, Field(ge=0, le=1.001)]


class Detection(BaseModel, allow_inf_nan=False, coerce_numbers_to_str=True):
    category: str = ""
    label: str = ""
    conf: Score
    bbox: tuple[float, float, float, float]

    @property
    def kind(self) -> str:
        return _KINDS.get(self.category, self.label.replace("human", "person"))

    @property
    def animal_box(self) -> Box | None:
        box = Box(*self.bbox).clipped()
        return box if self.kind == "animal" and box.area else None


class Subject(NamedTuple):
    file: str
    place: object
    """SpeciesNet's geofence differs by place, so one place's animals must not label another's."""
    box: Box
    labelled: Labelled
    fields: Fields
    spell: Callable[[str, float, str], Fields]
    """The fields that say a label, its score and its source, in this format."""


class Contents(NamedTuple):
    entries: int
    subjects: list[Subject]
    labels: Iterable[str]
    """All that the file mentions."""
    is_classified: bool


def top_five_of(pairs: Iterable[tuple[str, float]]) -> list[Guess]:
    return sorted((Guess(taxon_of(label), score) for label, score in pairs), key=lambda guess: -guess.score)[:5]


def may_be_refined(labelled: Labelled) -> bool:
    return (labelled.taxon.is_animal or labelled.taxon == BLANK) and not labelled.taxon.is_human


def validated[Model: BaseModel](model: type[Model], raw: object, where: str) -> Model:
    try:
        return model.model_validate(raw)
    except ValidationError as error:
        raise PanthootError(f"{where}: {summarise(error)}") from error


def restore(fields: Fields) -> None:
    """Take back an earlier run's refinement, which must not teach this one."""
    del fields[RECLASSIFICATION]
    for key in [key.removeprefix(ORIGINAL) for key in fields if key.startswith(ORIGINAL)]:
        fields[key] = fields.pop(ORIGINAL + key)
        if fields[key] is None:
            del fields[key]
