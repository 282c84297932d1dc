"""Publishing a bundle from HQ, once it runs here and names HQ's individuals no worse. It needs no PyTorch."""

from collections.abc import Callable, Sequence

from panthoot_cloud.stations.rollouts import Rollouts
from panthoot_cloud.store import Store
from panthoot_core.errors import PanthootError
from panthoot_core.inference.models import Models
from panthoot_core.settings import Settings
from panthoot_training.evaluation.comparison import compare_embedders


def publish_bundle(
    store: Store,
    settings: Settings,
    new: Models,
    stations: Sequence[str],
    actor: str,
    tell: Callable[[str], None],
    *,
    force: bool,
) -> None:
    """No stations stand for all. `tell` is given what the comparison of face embedders found."""
    new.compile()
    rollouts = Rollouts(store, settings)
    present = rollouts.selection().current()
    if present.face_embedder.entry.fingerprint != new.face_embedder.entry.fingerprint:
        found = compare_embedders(store, present.face_embedder, new.face_embedder, settings.matcher)
        tell(str(found or "HQ has too few confirmed faces to compare the new face embedder with the present one."))
        if found and found.is_worse and not force:
            raise PanthootError(
                f"{new.name} names HQ's individuals worse than {present.name}. --force publishes it anyway."
            )
    rollouts.publish(new.bundle, stations, actor)
