"""Which labels a label such as `cat family` stands for."""

from collections.abc import Mapping

from panthoot_core.species.taxonomy import ANIMAL, Lineage, Taxon, group, holds


def labels_under(labels: Mapping[str, Lineage], label: str) -> list[str]:
    """The label itself, and those of these that it holds. No group of animals holds people."""
    taxa = [Taxon(*each) for each in labels.items() if each[1]]
    groups = (group(taxon.lineage[:rank]) for taxon in taxa for rank in range(1, len(taxon.lineage) + 1))
    wanted = next((taxon for taxon in (*taxa, ANIMAL, *groups) if taxon.name == label), None)
    if wanted is None:
        return [label]
    held = (taxon for taxon in taxa if holds(wanted.lineage, taxon.lineage) and taxon.is_human == wanted.is_human)
    return sorted({label, *(taxon.name for taxon in held)})
