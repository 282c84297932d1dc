"""The stand-in GPU offers no name that the real libraries lack. `.ci/run` fetches those that cannot be imported."""

import re
import sys
import tarfile
import zipfile
from enum import EnumMeta
from pathlib import Path

import pytest
from support.pretend_gpu import Machine
from support.servers import real_tensorrt, require

FETCHED = Path(sys.prefix) / "bindings"


def offered(module):
    """Pairs of a member and one of its attributes, or of a member and None."""
    for name, member in vars(module).items():
        yield from [(name, None)] * (name != "__name__")
        if isinstance(member, type):
            attributes = member.__members__ if isinstance(member, EnumMeta) else vars(member)
            yield from ((name, attribute) for attribute in attributes if not attribute.startswith("_"))


def fetched(pattern):
    return require(next(FETCHED.glob(pattern), None), f"{pattern} is not in {FETCHED}")


def test_the_tensorrt_that_builds_here_has_every_name_on_its_class():
    trt, names = real_tensorrt(), list(offered(Machine().trt))
    assert len(names) > 30
    assert [pair for pair in names if not hasattr(getattr(trt, pair[0]), pair[1] or "__class__")] == []


@pytest.mark.parametrize("version", ["10.3", "11"])
def test_both_versions_bindings_hold_every_name(version):
    with zipfile.ZipFile(fetched(f"tensorrt_cu*_bindings-{version}.*.whl")) as wheel:
        content = b"".join(wheel.read(name) for name in wheel.namelist() if name.endswith((".so", ".py")))
    names = {attribute or member for member, attribute in offered(Machine().trt)}
    assert {name for name in names if not re.search(rf"{name}\b".encode(), content)} == set()
    assert b"execute_async_v2\0" not in content  # so a removed name would be noticed


def test_pycudas_source_defines_every_name():
    with tarfile.open(fetched("pycuda-*.tar.gz")) as archive:
        source = archive.extractfile(next(n for n in archive.getnames() if n.endswith("wrap_cudadrv.cpp"))).read()
    defined = {*re.findall(r'(?:"|DEF_SIMPLE_\w+\()(\w+)', source.decode())}
    assert {attribute or member for member, attribute in offered(Machine().cuda)} - defined == set()
