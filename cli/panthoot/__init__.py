"""Which animal, and which chimpanzee, walked past a camera trap. docs/python.md describes this API.

Each name is imported when it is first used, so that `import panthoot` and `panthoot --help` are quick.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from panthoot.api.analysis import process as process
    from panthoot.api.analysis import process_each as process_each
    from panthoot.api.faces import embed_faces as embed_faces
    from panthoot.api.gallery import Gallery as Gallery
    from panthoot.api.gallery import identify as identify
    from panthoot.api.gallery import identify_each as identify_each
    from panthoot.api.hq import HQ as HQ
    from panthoot.api.population import Density as Density
    from panthoot.api.population import estimate_density as estimate_density
    from panthoot.api.results import FaceTrack as FaceTrack
    from panthoot.api.results import Identification as Identification
    from panthoot.api.results import Report as Report
    from panthoot.api.results import Track as Track
    from panthoot.api.species import reclassify as reclassify
    from panthoot_core import __version__ as __version__
    from panthoot_core.errors import PanthootError as PanthootError

_HOMES = {
    "panthoot.api.analysis": ("process", "process_each"),
    "panthoot.api.faces": ("embed_faces",),
    "panthoot.api.gallery": ("Gallery", "identify", "identify_each"),
    "panthoot.api.hq": ("HQ",),
    "panthoot.api.population": ("Density", "estimate_density"),
    "panthoot.api.results": ("FaceTrack", "Identification", "Report", "Track"),
    "panthoot.api.species": ("reclassify",),
    "panthoot_core": ("__version__",),
    "panthoot_core.errors": ("PanthootError",),
}

if not TYPE_CHECKING:  # a type checker would take any misspelt name for one of these
    __all__ = [name for names in _HOMES.values() for name in names]

    def __getattr__(name: str) -> object:
        for module, names in _HOMES.items():
            if name in names:
                return getattr(import_module(module), name)
        raise AttributeError(f"module 'panthoot' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
