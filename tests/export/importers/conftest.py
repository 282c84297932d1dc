import pytest
from support.servers import builds_with_tensorrt
from support.tensorrt_rules import broken_rules
from support.tiny import tiny_bundle

from panthoot_core.engines.backend import Backend
from panthoot_core.inference.models import Models
from panthoot_core.media import read_picture
from panthoot_export.assemble import export_bundle
from panthoot_export.importers import read_source


@pytest.fixture(scope="session")
def photo(data):
    return read_picture(data / "formats" / "speciesnet" / "african_elephants.jpg")


@pytest.fixture(scope="session")
def faces(data):
    return [read_picture(path).resize((224, 224)) for path in sorted((data / "faces" / "train").glob("*/*.jpg"))[::700]]


@pytest.fixture
def exported(tmp_path):
    """The models of a bundle with one imported role, whose graphs keep to TensorRT's rules and have been built."""

    def export(role, named, size=None):
        sources = {role: read_source(role, named, size)}
        bundle = export_bundle(tmp_path / "out", sources, tiny_bundle(tmp_path / "base"), "imported", None)
        for graph in bundle.manifest.models[role].graphs.values():
            assert broken_rules(bundle.folder / graph) == []
        assert builds_with_tensorrt(bundle, role)
        return Models(bundle, Backend("fp32", "cpu"))

    return export
