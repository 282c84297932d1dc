"""SpeciesNet's labels in MegaDetector's format, where a box's classifications are numbers from a table."""

from itertools import count

from pydantic import BaseModel

from panthoot_cloud.reclassification.detections import Labelled
from panthoot_cloud.reclassification.files.subjects import (
    RECLASSIFICATION,
    Contents,
    Detection,
    Fields,
    Score,
    Subject,
    may_be_refined,
    restore,
    top_five_of,
    validated,
)
from panthoot_core.errors import PanthootError
from panthoot_core.species.taxonomy import RANKS, taxon_of

_Pairs = list[tuple[str, Score]]


class _Detection(Detection):
    classifications: _Pairs | None = None
    raw_classifications: _Pairs | None = None


class _Image(BaseModel):
    file: str
    detections: list[_Detection] | None = None


class _Tables(BaseModel):
    classification_categories: dict[str, str] = {}
    classification_category_descriptions: dict[str, str] = {}


class _Categories:
    """Those whose descriptions are SpeciesNet's labels. A box of any other is left as it is."""

    def __init__(self, document: Fields, name: str) -> None:
        tables = validated(_Tables, document, name)
        described = tables.classification_categories | tables.classification_category_descriptions
        self.labels = {number: label for number, label in described.items() if label.count(";") == len(RANKS) + 1}
        if described and not self.labels:
            raise PanthootError(
                f'{name} does not say which taxa its categories are: "classification_category_descriptions" must '
                "hold SpeciesNet's full labels. Give the file as SpeciesNet or MegaDetector wrote it."
            )
        self._numbers = {label: number for number, label in self.labels.items()}
        self._unused = (str(number) for number in count() if str(number) not in described)
        self._document = document

    def labelled(self, detection: _Detection) -> Labelled | None:
        given = detection.classifications or []
        number, score = max(given, key=lambda pair: pair[1], default=("", 0.0))
        if number not in self.labels:
            return None
        guessed = detection.raw_classifications or (given if given[1:] else [])
        top_five = top_five_of((self.labels[each], chance) for each, chance in guessed if each in self.labels)
        labelled = Labelled(taxon_of(self.labels[number]), score, top_five)
        return labelled if may_be_refined(labelled) else None

    def spell(self, label: str, score: float, _stage: str) -> Fields:
        if label not in self._numbers:
            self._numbers[label] = number = next(self._unused)
            self._document.setdefault("classification_categories", {})[number] = taxon_of(label).name
            self._document.setdefault("classification_category_descriptions", {})[number] = label
        return {"classifications": [[self._numbers[label], score]]}

    def is_ours(self, fields: Fields, detection: _Detection) -> bool:
        """Not if somebody has changed the label since."""
        note, given = fields.get(RECLASSIFICATION), detection.classifications
        return bool(isinstance(note, dict) and given and note.get("class") == self.labels.get(given[0][0]))


def read_megadetector(document: Fields, name: str) -> Contents:
    categories, subjects = _Categories(document, name), []
    for number, raw in enumerate(document["images"], 1):
        image = validated(_Image, raw, where := f"{name}, image {number}")
        for detection, fields in zip(image.detections or (), raw.get("detections") or (), strict=True):
            is_ours = categories.is_ours(fields, detection)
            if is_ours:
                restore(fields)
            labelled = categories.labelled(validated(_Detection, fields, where) if is_ours else detection)
            if labelled and detection.animal_box:
                subjects.append(Subject(image.file, None, detection.animal_box, labelled, fields, categories.spell))
    return Contents(len(document["images"]), subjects, categories.labels.values(), bool(categories.labels))
