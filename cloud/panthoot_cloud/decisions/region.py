"""A person's word on where the survey is."""

from sqlalchemy import select

from panthoot_cloud.decisions.changes import changing
from panthoot_cloud.errors import RefusedError
from panthoot_cloud.species.region import CHOICES
from panthoot_cloud.store import Store
from panthoot_cloud.store.tables import Action
from panthoot_cloud.store.tables.species import Region


def choose_region(store: Store, actor: str, name: str) -> Action:
    if name not in CHOICES:
        raise RefusedError(f"There is no region {name!r}. Choose one of {', '.join(CHOICES)}.")
    with changing(store, actor) as change:
        change.session.add(region := change.session.scalar(select(Region)) or Region(name=None))
        change.set(region, name=name)
        return change.commit("region", f"set the survey's region to {name}")
