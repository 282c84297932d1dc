"""Frame for frame with one YOLO11s graph: panthoot against ultralytics' own `track`.

    python benchmarks/tracking.py CLIP

The weights are random and find nothing, so this times decoding, scaling, the network and suppression. ultralytics
runs the same weights at the same input size from PyTorch, and from its own ONNX and OpenVINO exports; the first of
those needs onnxruntime.
"""

import argparse
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from baselines import EVERY_FRAME, use_every_core
from ultralytics import YOLO
from ultralytics.nn.tasks import DetectionModel

from panthoot_agent.analysis import analyse
from panthoot_core.inference.selection import Selection
from panthoot_core.settings import Settings
from panthoot_export.assemble import export_bundle
from panthoot_export.importers import read_source

SIZE = (960, 544)
WARM_FRAMES = 5


def save_random(path: Path) -> None:
    (model := YOLO("yolo11s.yaml")).model = DetectionModel("yolo11s.yaml", nc=3, verbose=False)
    model.model.names = dict(enumerate(("animal", "person", "vehicle")))
    model.ckpt = {}
    model.save(path)


def theirs(weights: Path | str, clip: Path) -> float:
    """Frames a second, after the first few."""
    results = YOLO(weights, "detect").track(clip, True, imgsz=SIZE[::-1], tracker="bytetrack.yaml", verbose=False)
    for _ in range(WARM_FRAMES):
        next(results)
    use_every_core()
    started = time.perf_counter()
    return sum(1 for _ in results) / (time.perf_counter() - started)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("clip", type=Path)
    clip, selection = parser.parse_args().clip, Selection(Settings())
    with TemporaryDirectory() as folder:
        save_random(weights := Path(folder, "yolo11s.pt"))
        source = read_source("detector", f"ultralytics:{weights}", SIZE)
        bundle = export_bundle(Path(folder, "bundle"), {"detector": source}, selection.current().bundle, "yolo", None)
        exports = {
            "onnx": YOLO(weights).export(format="onnx", imgsz=SIZE[::-1], simplify=False),
            "openvino": YOLO(weights).export(format="openvino", imgsz=SIZE[::-1]),
        }

        (models := selection.models_of(bundle)).compile()
        started = time.perf_counter()
        ours = len(analyse(clip, models, EVERY_FRAME).looks) / (time.perf_counter() - started)
        print(
            f"panthoot, {models.detector.engine.device}, {models.detector.engine.precision}: {ours:.1f} frames a second"
        )
        for form, file in {"pytorch": weights, **exports}.items():
            rate = theirs(file, clip)
            print(f"ultralytics, {form}: {rate:.1f} frames a second; panthoot is {ours / rate:.1f} times that")


if __name__ == "__main__":
    main()
