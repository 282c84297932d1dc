"""NVDEC may fail on a clip that the CPU can read. A stand-in spoils the frames that would come from the GPU."""

from contextlib import contextmanager
from itertools import islice
from types import SimpleNamespace

import pytest
from support.painted import paint, painted_models, write_clip

from panthoot_agent import analysis
from panthoot_core.media import UnreadableError, open_media


def refuse(media):
    raise UnreadableError("the GPU cannot decode this profile")


def break_off(media):
    media.frames, media.damage = islice(media.frames, 3), "the GPU gave up"


@pytest.fixture
def clip(tmp_path):
    return write_clip(tmp_path / "a.mp4", [paint(("ape", (0.3, 0.1, 0.35, 0.85)))] * 12)


@pytest.fixture
def analyse_with_gpu(monkeypatch):
    """Gives the findings, and whether each attempt was on the GPU."""

    def analyse(path, fault=None):
        attempts, models = [], painted_models()

        @contextmanager
        def opening(path, interval, *, on_gpu):
            attempts.append(on_gpu)
            with open_media(path, interval) as media:
                if on_gpu and fault:
                    fault(media)
                yield media

        models.backend = SimpleNamespace(gpu=True)
        with monkeypatch.context() as patch:
            patch.setattr(analysis, "nvdec_works", lambda: True)
            patch.setattr(analysis, "open_media", opening)
            return analysis.analyse(path, models).findings, attempts

    return analyse


def test_a_clip_that_the_gpu_decodes_is_read_once(clip, analyse_with_gpu):
    findings, attempts = analyse_with_gpu(clip)
    assert (findings.status, len(findings.tracks), attempts) == ("ok", 1, [True])


@pytest.mark.parametrize("fault", [refuse, break_off])
def test_after_the_gpu_fails_the_findings_are_those_of_the_cpu_alone(clip, analyse_with_gpu, fault):
    assert analyse_with_gpu(clip, fault) == (analysis.analyse(clip, painted_models()).findings, [True, False])


def test_a_file_is_unreadable_only_when_the_cpu_says_so_too(clip, analyse_with_gpu):
    clip.write_bytes(b"not a clip")
    findings, attempts = analyse_with_gpu(clip)
    assert (findings.status, attempts) == ("unreadable", [True, False])
