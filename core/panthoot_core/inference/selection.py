"""The models that this machine uses now. They change under a running station or HQ when a bundle is installed."""

import logging
import threading
from collections.abc import Callable
from pathlib import Path

from panthoot_core.bundles.manifest import Bundle
from panthoot_core.bundles.starter import install_starter
from panthoot_core.engines.backend import Backend
from panthoot_core.engines.cache import EngineCache
from panthoot_core.errors import PanthootError
from panthoot_core.inference.installed_bundles import InstalledBundles
from panthoot_core.inference.models import Models
from panthoot_core.settings import Settings

log = logging.getLogger(__name__)


class Selection:
    """The `bundle` setting if there is one; else `preferred`, the installed bundles from the latest, or the starter."""

    def __init__(self, settings: Settings, preferred: Callable[[], Path | None] = lambda: None) -> None:
        self.installed_bundles = InstalledBundles(settings)
        self._settings = settings
        self._preferred = preferred
        self._lock = threading.Lock()
        self._choices: list[Path] | None = None
        self._models: Models | None = None
        self._passed_over: list[str] = []

    @property
    def problems(self) -> list[str]:
        fell_back = self._models and self._models.backend.problem
        return [*self._passed_over, *([fell_back] if fell_back else [])]

    def current(self) -> Models:
        """Ask once for each piece of work, so that none is done half by one bundle and half by another."""
        with self._lock:
            choices = (
                []
                if self._settings.bundle
                else [*filter(None, [self._preferred()]), *self.installed_bundles.in_use_first()]
            )
            if self._models is None or choices != self._choices:
                bundle = self._first_whole(choices)
                if self._models is None or self._models.bundle != bundle:
                    self._models = self.models_of(bundle)
                self._choices = choices
            return self._models

    def models_of(self, bundle: Bundle) -> Models:
        settings = self._settings
        backend = Backend(settings.arithmetic, settings.device, EngineCache(settings.engines), settings.threads)
        return Models(bundle, backend, settings.species_list)

    def test(self, bundle: Bundle) -> None:
        """Build its engines for this machine, and check each against the bundle's reference outputs."""
        self.models_of(bundle).compile()

    def _first_whole(self, choices: list[Path]) -> Bundle:
        self._passed_over = []
        if self._settings.bundle:
            return Bundle.open(self._settings.bundle)
        for folder in choices:
            try:
                return Bundle.open(folder)
            except PanthootError as error:
                self._passed_over.append(f"Using an earlier bundle. {error}")
                log.error("%s", self._passed_over[-1])
        return install_starter(self._settings.starter_folder, species_model=self._settings.species_model)
