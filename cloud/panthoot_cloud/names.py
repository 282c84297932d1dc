"""Words: the names that people give to individuals, places, cameras and one another, and counts of things."""

import unicodedata

from panthoot_cloud.errors import RefusedError
from panthoot_core.species.taxonomy import ANIMAL, RANKS, Taxon

MAX_NAME_LENGTH = 100


def clean(name: str) -> str:
    """Composed and single-spaced, so that a name typed on two systems is one name."""
    cleaned = " ".join(unicodedata.normalize("NFC", name).split())
    if not 0 < len(cleaned) <= MAX_NAME_LENGTH or any(unicodedata.category(c) in ("Cc", "Cs") for c in cleaned):
        raise RefusedError(f"A name needs 1 to {MAX_NAME_LENGTH} printable characters.")
    return cleaned


def key(name: str) -> str:
    """Two names with one key are the same name."""
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())


def plain(name: str) -> str:
    """Without case and accents, as someone may type it on another keyboard."""
    return "".join(c for c in unicodedata.normalize("NFKD", key(name)) if not unicodedata.combining(c))


def scientific_name(taxon: Taxon) -> str:
    """A label whose ranks nobody gave, as from an import, stands for itself."""
    if not (lineage := taxon.lineage):
        return "Animalia" if taxon == ANIMAL else taxon.name.capitalize()
    return (" ".join(lineage[-2:]) if len(lineage) == len(RANKS) else lineage[-1]).capitalize()


def counted(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'s' * (count != 1)}"
