"""The names that this HQ takes for an animal."""

from functools import lru_cache

from sqlalchemy.orm import Session

from panthoot_cloud.errors import RefusedError
from panthoot_cloud.languages import LANGUAGES, Language, present_language, texts_of
from panthoot_cloud.languages.values import label_of
from panthoot_cloud.sightings.labels import labels_in_use
from panthoot_core.inference.models import Models
from panthoot_core.species.site_list import SiteList
from panthoot_core.species.taxonomy import ANIMAL, BLANK, PERSON, VEHICLE, Taxon, as_label, group
from panthoot_core.species.vocabulary import Vocabulary, shipped_names


def known_taxa(session: Session, models: Models) -> list[Taxon]:
    """Those of HQ's species list, and those in use."""
    known = labels_in_use(session) | dict([ANIMAL, BLANK, PERSON, VEHICLE, *models.site.names.values()])
    return [Taxon(*each) for each in sorted(known.items())]


def vocabulary_of(session: Session, models: Models) -> Vocabulary:
    classifier, in_use = models.species_classifier, tuple(Taxon(*each) for each in labels_in_use(session).items())
    return _vocabulary(models.site, classifier.entry.taxa if classifier else (), in_use, present_language())


@lru_cache(len(LANGUAGES))
def _vocabulary(
    site: SiteList, classified: tuple[Taxon, ...], in_use: tuple[Taxon, ...], language: Language
) -> Vocabulary:
    """An animal keeps the name that the site's list gives it, or else the one that its sightings have."""
    own, others = () if site.is_open else site.taxa[::-1], [*shipped_names(), *(t for t in classified if t.lineage)]
    named = set(others)
    used = [taxon for taxon in in_use if taxon in named and taxon != group(taxon.lineage)]
    groups = [taxon for taxon in site.names.values() if taxon == group(taxon.lineage)]
    names = texts_of("species", language)
    translated = [Taxon(names[taxon.name], taxon.lineage) for taxon in others if taxon.name in names]
    return Vocabulary([*own, *used, *others, *translated], [*in_use, *groups])


def find(vocabulary: Vocabulary, typed: str) -> Taxon | None:
    """A label stands for itself, and so does its translation, which a page may have put into the field."""
    found = vocabulary.find(typed)
    return found if found and found.name == as_label(typed) else vocabulary.find(label_of(typed)) or found


def new_animal(vocabulary: Vocabulary, name: str, kind: str) -> Taxon:
    """One that HQ has no name for, under the narrowest group that the person knows it to be of."""
    above = find(vocabulary, kind)
    if above is None or not above.lineage or above.is_human:
        raise RefusedError(f"HQ knows no group of animals called {kind!r}. Try a wider one, such as mammal or bird.")
    return Taxon(as_label(name), above.lineage)
