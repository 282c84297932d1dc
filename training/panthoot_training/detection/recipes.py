"""What to train a head on, and for how long."""

from dataclasses import dataclass

from panthoot_core.vision.boxes import Size
from panthoot_training.detection.photos import FACE, KINDS


@dataclass(frozen=True)
class Recipe:
    kinds: tuple[str, ...]
    size: Size
    """The exported graph's input. Both sides are multiples of the backbone's 14-pixel patch."""
    zoomed_size: Size
    """Views of part of a photo are smaller, which buys more of them for the same time."""
    views: int
    epochs: int
    whole_share: float
    """Of the views: whole photos, ..."""
    empty_share: float
    """...parts with nothing to find, ..."""
    pasted_share: float
    """...and things pasted onto such parts. The rest zoom on one box."""
    pasted_pixels: tuple[int, int]
    """The range of a pasted thing's longer side."""
    zoomed_pixels: tuple[int, int]
    start_score: float
    """The score at which a detection is reported; docs/models.md says how it was chosen."""


BODIES = Recipe(
    kinds=KINDS,
    size=(448, 294),
    zoomed_size=(308, 210),
    views=7500,
    epochs=8,
    whole_share=0.25,
    empty_share=0.15,
    pasted_share=0.18,
    pasted_pixels=(16, 120),
    zoomed_pixels=(20, 280),
    start_score=0.35,
)

FACES = Recipe(
    kinds=(FACE,),
    size=(224, 224),
    zoomed_size=(224, 224),
    views=3000,
    epochs=10,
    whole_share=0.1,
    empty_share=0.05,
    pasted_share=0.35,
    pasted_pixels=(22, 110),
    zoomed_pixels=(40, 240),
    start_score=0.4,
)
