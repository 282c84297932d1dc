"""Which precision a CPU computes in. The timings are made up, so that no test depends on a clock."""

import pytest
from support.tiny import tiny_bundle

from panthoot_core.engines import backend
from panthoot_core.engines.backend import Backend
from panthoot_core.engines.cache import EngineCache
from panthoot_core.engines.speed import fastest


@pytest.fixture
def choose(tmp_path, monkeypatch):
    """Gives the precision chosen and those that were timed, for a model whose INT8 graph is that of `int8_role`."""

    def run(seconds, arithmetic="fastest", int8_role="face_embedder"):
        def made_up(engines, _):
            timed.extend(engine.precision for engine in engines)
            return [seconds.get(engine.precision, 1.0) for engine in engines]

        timed, graphs = [], {"fp32": "face_embedder.fp32.onnx", "int8": f"{int8_role}.fp32.onnx"}
        monkeypatch.setattr(backend, "best_seconds", made_up)
        bundle = tiny_bundle(tmp_path / str(len(list(tmp_path.iterdir()))), face_embedder={"graphs": graphs})
        engine = Backend(arithmetic, "cpu", EngineCache(tmp_path / "cache")).load(bundle, bundle.manifest.face_embedder)
        return engine.precision, timed

    return run


@pytest.mark.parametrize(("winner", "loser"), [("fp32", "int8"), ("int8", "fp32")])
def test_the_precisions_are_timed_once_and_the_fastest_is_kept(choose, winner, loser):
    precision, timed = choose({winner: 0.5})
    assert (precision, timed[0], timed[-1]) == (winner, "int8", "fp32")
    assert choose({loser: 0.5}) == (winner, [])


def test_a_precision_that_gives_other_outputs_is_not_in_the_race(choose):
    assert choose({"int8": 0.1, "fp32": 0.5}, int8_role="species_embedder")[0] == "fp32"


@pytest.mark.parametrize("arithmetic", ["int8", "fp32"])
def test_a_named_arithmetic_is_not_timed(choose, arithmetic):
    assert choose({arithmetic: 9.0}, arithmetic) == (arithmetic, [])


def test_only_a_clear_gain_changes_the_usual_order():
    assert list(map(fastest, [[0.1, 0.095], [0.1, 0.085], [0.0002, 0.0001], [0.3, 0.1, 0.098]])) == [0, 1, 0, 1]
