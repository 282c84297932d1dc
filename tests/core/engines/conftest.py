import gc

import pytest
from support.pretend_gpu import Machine
from support.tiny import tiny_bundle

from panthoot_core.engines import backend
from panthoot_core.engines.gpu import Gpu


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    return tiny_bundle(tmp_path_factory.mktemp("tiny") / "bundle")


@pytest.fixture
def pretend(monkeypatch):
    """Makes this a GPU box, and afterwards checks that the GPU was used rightly and everything was freed."""
    machines, gpus = [], []

    def install(**description):
        machines.append(machine := Machine(**description))
        monkeypatch.setattr(backend, "is_gpu_box", lambda: True)

        def open_gpu():
            if machine.owner is None:
                gpus.append(Gpu(machine.trt, machine.cuda))
            return gpus[-1]

        monkeypatch.setattr(backend, "open_gpu", open_gpu)
        return machine

    yield install
    for gpu in gpus:
        gpu.close()
    gc.collect()
    assert [(each.misuses, each.memory, each.owner) for each in machines] == [([], {}, None)] * len(machines)
