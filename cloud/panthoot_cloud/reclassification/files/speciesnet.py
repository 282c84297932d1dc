"""SpeciesNet's predictions file. From speciesnet 5.0.6 each box has a label; before that, each photo had one."""

from collections.abc import Iterator
from typing import Any, Self

from pydantic import BaseModel, Field, model_validator

from panthoot_cloud.reclassification.detections import Labelled
from panthoot_cloud.reclassification.files.subjects import (
    RECLASSIFICATION,
    Contents,
    Detection,
    Fields,
    Label,
    Score,
    Subject,
    may_be_refined,
    restore,
    top_five_of,
    validated,
)
from panthoot_core.species.ensemble import first_label
from panthoot_core.species.taxonomy import BLANK, taxon_of
from panthoot_core.vision.boxes import WHOLE_FRAME, Box

SOURCE = "panthoot+"


class _Classifications(BaseModel):
    classes: list[Label]
    scores: list[Score]

    @model_validator(mode="after")
    def _pairs_up(self) -> Self:
        if len(self.classes) != len(self.scores):
            raise ValueError("there must be as many scores as classes")
        return self


class _Processed(BaseModel):
    label: Label = Field(alias="class")
    score: Score = 0.0


class _Detection(Detection):
    raw_classifications: _Classifications | None = None
    processed_classification: _Processed | None = None


class _Entry(BaseModel):
    filepath: str
    country: str | None = None
    admin1_region: str | None = None
    classifications: _Classifications | None = None
    detections: list[_Detection] | None = None
    prediction: Label | None = None
    prediction_score: Score | None = None
    failures: list[str] | None = None

    def labels(self) -> Iterator[str]:
        yield from self.classifications.classes if self.classifications else ()
        yield from [self.prediction] if self.prediction else ()
        for each in self.detections or ():
            yield from each.raw_classifications.classes if each.raw_classifications else ()
            yield from [each.processed_classification.label] if each.processed_classification else ()

    def subjects(self, fields: Fields) -> Iterator[Subject]:
        place, boxes = (self.country, self.admin1_region), [d for d in self.detections or () if d.kind != "photo"]
        best = max(boxes, key=lambda each: each.conf, default=None)
        animal = max((each for each in boxes if each.animal_box), key=lambda each: each.conf, default=None)

        def box_for_photo(labelled: Labelled) -> Box | None:
            """Without a box, SpeciesNet classifies the whole photo too."""
            if animal:
                return animal.animal_box
            return None if labelled.taxon == BLANK and self.detections is not None else WHOLE_FRAME

        labelled = self._labelled(self.classifications, self.prediction, self.prediction_score or 0.0, best)
        if labelled and (box := box_for_photo(labelled)):
            yield Subject(self.filepath, place, box, labelled, fields, _spell_for_photo)
        for each, own in zip(self.detections or (), fields.get("detections") or (), strict=True):
            is_photo, given = each.kind == "photo", each.processed_classification
            label, score = (given.label, given.score) if given else (None, 0.0)
            labelled = self._labelled(each.raw_classifications, label, score, best if is_photo else each)
            if labelled and (box := box_for_photo(labelled) if is_photo else each.animal_box):
                yield Subject(self.filepath, place, box, labelled, own, _spell_for_box)

    def _labelled(
        self, guessed: _Classifications | None, label: str | None, score: float, seen: Detection | None
    ) -> Labelled | None:
        """None if there is nothing to learn from or refine. A classifier's output alone goes through the ensemble."""
        top_five = top_five_of(zip(guessed.classes, guessed.scores, strict=True)) if guessed else []
        if label:
            labelled = Labelled(taxon_of(label), score, top_five)
        elif top_five and not self.failures:
            first = first_label(*((seen.kind, seen.conf) if seen else ("animal", 0.0)), top_five)
            labelled = Labelled(first.taxon, first.score, top_five)
        else:
            return None
        return labelled if may_be_refined(labelled) else None


def read_speciesnet(predictions: list[Any], name: str) -> Contents:
    subjects: list[Subject] = []
    labels: dict[str, None] = {}
    has_failures = False
    for number, raw in enumerate(predictions, 1):
        entry = validated(_Entry, raw, where := f"{name}, prediction {number}")
        if ours := [each for each in (raw, *(raw.get("detections") or ())) if _is_ours(each)]:
            for each in ours:
                restore(each)
            entry = validated(_Entry, raw, where)
        subjects += entry.subjects(raw)
        labels |= dict.fromkeys(entry.labels())
        has_failures |= bool(entry.failures)
    return Contents(len(predictions), subjects, labels, bool(labels) or has_failures)


def _is_ours(fields: Fields) -> bool:
    """Not if somebody has changed the label since."""
    source = fields.get("prediction_source") or (fields.get("processed_classification") or {}).get("source")
    return RECLASSIFICATION in fields and str(source).startswith(SOURCE)


def _spell_for_photo(label: str, score: float, stage: str) -> Fields:
    return {"prediction": label, "prediction_score": score, "prediction_source": SOURCE + stage}


def _spell_for_box(label: str, score: float, stage: str) -> Fields:
    return {"processed_classification": {"class": label, "score": score, "source": SOURCE + stage}}
