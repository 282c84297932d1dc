"""`make run` on machines with various drivers. Scripts stand in for nvidia-smi, pip and panthoot."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from support.servers import require


@pytest.fixture
def make(tmp_path):
    """Gives what pip was asked to install in one `make run`, which must have started panthoot."""
    (programs := tmp_path / ".venv" / "bin").mkdir(parents=True)
    shutil.copy(Path(__file__).parents[1] / "Makefile", tmp_path)
    (tmp_path / "pyproject.toml").touch()

    def run(driver, *words, failing="nothing"):
        scripts = {
            "nvidia-smi": f"echo '{driver}'",
            "pip": f'for last; do :; done; echo "pip $last"; [ "$last" != "{failing}" ]',
            "panthoot": "echo started",
        }
        for name, script in scripts.items():
            (programs / name).write_text(f"#!/bin/sh\n{script}\n")
            (programs / name).chmod(0o755)
        command = [require(shutil.which("make"), "make is not installed"), "-s", "run", "INBOX=in", "JETSON=", *words]
        path = {"PATH": f"{programs}:{os.defpath}"}
        *installs, last = subprocess.check_output(command, cwd=tmp_path, env=path, text=True).splitlines()
        assert last == "started"
        return [line.removeprefix("pip ") for line in installs]

    return run


@pytest.mark.parametrize(
    ("driver", "installs"),
    [
        ("580.65.06\n580.65.06", ["pycuda", ".[gpu]"]),
        ("535.216.01", ["pycuda", ".[gpu-cuda12]"]),
        ("NVIDIA-SMI has failed because it could not communicate with the NVIDIA driver.", []),
    ],
)
def test_the_driver_picks_the_cuda_version(make, driver, installs):
    assert [make(driver), make(driver)] == [[".", *installs], []]


def test_a_jetson_keeps_its_own_tensorrt(make):
    assert make("540.4.0", "JETSON=yes") == [".", "pycuda"]


def test_a_failed_install_is_tried_again_at_the_next_run(make):
    assert make("580.1", failing="pycuda") == [".", "pycuda"]
    assert make("580.1", failing=".[gpu]") == ["pycuda", ".[gpu]"]
    assert [make("580.1"), make("580.1")] == [["pycuda", ".[gpu]"], []]
