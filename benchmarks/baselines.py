"""What `speed.py` compares with. All of it runs in eager PyTorch, on the GPU if there is one."""

import os
import time
from collections.abc import Iterator
from pathlib import Path

import av
import numpy as np
import timm
import torch
from torchvision.transforms import functional

from panthoot_agent.analysis import Analysis, SamplingRate, analyse
from panthoot_agent.analysis.scene import Scene
from panthoot_agent.analysis.tracker import Tracklet
from panthoot_core.bundles.manifest import Bundle, ModelEntry
from panthoot_core.engines.backend import Backend
from panthoot_core.inference.faces import head_crop
from panthoot_core.inference.models import Models
from panthoot_core.media import Frame, open_media
from panthoot_core.protocol.findings import Findings
from panthoot_core.vision.boxes import Box, Floats
from panthoot_core.vision.pictures import Pixels
from panthoot_export.importers import (
    read_source,
    ultralytics,  # noqa: F401  (imports it with its side effects undone)
)
from panthoot_export.importers.siglip import siglip_source
from panthoot_training.device import DEVICE

EVERY_FRAME = SamplingRate(0.01, steady=True)


def use_every_core() -> None:
    """ultralytics leaves PyTorch one core fewer, which on two would halve its speed."""
    torch.set_num_threads(len(os.sched_getaffinity(0)))


def decoded(path: Path) -> Iterator[av.VideoFrame]:
    """Every frame, as fast as FFmpeg can."""
    with av.open(path) as container:
        container.streams.video[0].thread_type = "AUTO"
        yield from container.decode(video=0)


class PeerStack:
    """YOLO11s at 960 on one frame a second, and EfficientNetV2-M at 480 on each box. Random weights time the same."""

    def __init__(self) -> None:
        from ultralytics import YOLO

        self._detector = YOLO("yolo11s.yaml")
        self._classifier = timm.create_model("tf_efficientnetv2_m", num_classes=2498).eval().to(DEVICE)
        for _ in range(2):
            self._frame(np.zeros((360, 640, 3), np.uint8), [Box(0, 0, 1, 1)])
            use_every_core()

    def run(self, path: Path, ours: Findings) -> None:
        """Random weights find nothing, so it classifies the boxes that our tracks have at each of its frames."""
        due = 0
        for frame in decoded(path):
            if frame.time >= due:
                near = [
                    min(track.boxes, key=lambda box: abs(box.t - due)).box
                    for track in ours.tracks
                    if track.boxes[0].t - 0.5 <= due < track.boxes[-1].t + 0.5
                ]
                self._frame(frame.to_ndarray(format="bgr24"), near)
                due += 1

    @torch.inference_mode()
    def _frame(self, pixels: Pixels, boxes: list[Box]) -> None:
        self._detector.predict(pixels, imgsz=960, verbose=False, device=DEVICE)
        for box in boxes:
            left, top, right, bottom = map(int, box.corners(pixels.shape[1::-1]))
            crop = torch.from_numpy(pixels[top : bottom + 1, left : right + 1]).permute(2, 0, 1)[None]
            self._classifier(functional.resize(crop, [480, 480]).contiguous().to(DEVICE) / 255).cpu()


class EveryFrameLoop:
    """The face paper's way with the starter: every frame, every ape searched, each face embedded, one at a time."""

    def __init__(self, bundle: Bundle) -> None:
        self._models = Models(bundle, _Eager(device="cpu"))
        self._models.compile()

    def run(self, path: Path) -> Analysis:
        return analyse(path, self._models, EVERY_FRAME, new_scene=_EmbeddingEachFace)

    def estimate(self, path: Path, stride: int, frame_seconds: float) -> float:
        """Its seconds, from some of the frames. Labelling species, which is not done for every frame, is left out."""
        scene, labelling = _EmbeddingEachFace(self._models), self._models.species_embedder.engine
        seconds = labelling.seconds
        with open_media(path, stride * frame_seconds) as media:
            for frame in media.frames:
                started = time.perf_counter()
                scene.look(frame, thorough=True)
                seconds += time.perf_counter() - started
        return (seconds - labelling.seconds) * media.duration / frame_seconds / len(scene.looks)


class _EmbeddingEachFace(Scene):
    def _keep_face(self, track: Tracklet, owner: Tracklet, frame: Frame, people: list[Box]) -> None:
        self._models.face_embedder.embed([head_crop(frame.picture, track.last.box, self._models.face_detector.entry)])
        super()._keep_face(track, owner, frame, people)


class _Eager(Backend):
    def load(self, bundle: Bundle, entry: ModelEntry) -> "_EagerEngine":
        role = next(role for role, each in bundle.manifest.models.items() if each is entry)
        if role == "species_embedder":
            return _EagerEngine(siglip_source().module)
        return _EagerEngine(read_source(role, str(bundle.folder / f"{role}.safetensors")).module)


class _EagerEngine:
    device, precision = "PyTorch", "fp32"
    seconds = 0.0

    def __init__(self, module: torch.nn.Module) -> None:
        self._module = module.eval().to(DEVICE)

    @torch.inference_mode()
    def run(self, pixels: Pixels) -> Floats:
        started = time.perf_counter()
        outputs = torch.cat([self._module(each[None].to(DEVICE)) for each in torch.tensor(pixels)]).cpu().numpy()
        self.seconds += time.perf_counter() - started
        return outputs
