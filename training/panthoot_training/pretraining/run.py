"""A training run: alone or under torchrun, saved as it goes, and resumed exactly."""

import logging
import os
import signal
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import distributed
from torch.nn.parallel import DistributedDataParallel
from torch.utils.data import DataLoader

from panthoot_core.bundles.manifest import describe_file
from panthoot_core.durable import move_into_place
from panthoot_core.errors import PanthootError
from panthoot_core.runtime.progress import progress
from panthoot_export.networks.checkpoints import History, history_in
from panthoot_export.networks.vit import Vit, load_vit, save_vit
from panthoot_export.source import UNSTATED, load_strictly
from panthoot_training.device import DEVICE, keep_freed_memory
from panthoot_training.pretraining.batches import Batch, Batches, Weighted
from panthoot_training.pretraining.faces import FaceSet
from panthoot_training.pretraining.monitor import Monitor, Probe, has_collapsed, spread
from panthoot_training.pretraining.objective import Objective
from panthoot_training.pretraining.optimiser import Optimiser
from panthoot_training.pretraining.recipes import Recipe

log = logging.getLogger(__name__)

STATE = "state.pt"
LATEST = "latest.safetensors"
"""The model as it was at the last save, ready to export."""
SAVE_SECONDS = 600
REPORTS = 10
MAX_WORKERS = 16


class Machinery(NamedTuple):
    """How a run is carried out. None of it changes what is computed, beyond rounding."""

    mixed_precision: bool = True
    checkpointing: bool = False
    workers: int | None = None
    probe: Path | None = None
    stop_after: int | None = None


class Trainer:
    def __init__(self, recipe: Recipe, machinery: Machinery, start: Path | None = None) -> None:
        """`start` is the result of an earlier run."""
        keep_freed_memory()
        torch.manual_seed(recipe.seed)
        backbone = Vit(
            recipe.architecture,
            pretrained=recipe.pretrained,
            drop_path=recipe.drop_path,
            layer_scale=recipe.layer_scale,
        )
        self.history = History()
        if start:
            load_strictly(backbone, load_vit(start).state_dict(), start)
            self.history = history_in(start)
        elif recipe.pretrained:
            self.history = History(licence=backbone.vit.pretrained_cfg.get("license") or UNSTATED)
        self.recipe = recipe
        self.objective = Objective(backbone, recipe, mixed=machinery.mixed_precision).to(DEVICE)
        self.objective.student.checkpointing = machinery.checkpointing
        self.optimiser = Optimiser(self.objective.student, recipe)
        self.step = 0
        self.corrupt: set[tuple[int, int]] = set()
        self._parallel: torch.nn.Module = self.objective
        if distributed.is_initialized():
            self._parallel = DistributedDataParallel(self.objective, broadcast_buffers=False)

    def learn(self, batch: Batch) -> dict[str, float]:
        rank = distributed.get_rank() if distributed.is_initialized() else 0
        torch.manual_seed(int(np.random.SeedSequence([self.recipe.seed, self.step, rank]).generate_state(1)[0]))
        moment = self.recipe.at(self.step)
        terms, embeddings = self._parallel(
            Batch(*(each.to(DEVICE, non_blocking=True) for each in batch)), moment.temperature
        )
        (loss := torch.stack(list(terms.values())).sum()).backward()  # type: ignore[no-untyped-call]
        self.optimiser.step(self.step)
        self.objective.follow(moment.momentum)
        self.step += 1
        self.corrupt.update(map(tuple, batch.corrupt.tolist()))
        figures = {"loss": loss.item(), "spread": spread(embeddings[0])}
        figures |= {f"terms/{name}": term.item() for name, term in terms.items()}
        return figures | {f"schedule/{name}": value for name, value in moment._asdict().items()}

    def save(self, path: Path, plan: dict[str, Any]) -> None:
        weights = {"objective": self.objective.state_dict(), "optimiser": self.optimiser.adamw.state_dict()}
        torch.save({"plan": plan, "step": self.step, "corrupt": list(self.corrupt), **weights}, f"{path}.part")
        move_into_place(Path(f"{path}.part"), path)

    def save_model(self, path: Path, faces: FaceSet) -> History:
        steps, result = self.recipe.steps, self.objective.result
        remark = f"{steps:,} steps" if self.step == steps else f"step {self.step:,} of {steps:,}"
        history = self.history.model_copy(update={"remark": remark, "collapsed": has_collapsed(result, faces)})
        save_vit(result, path, history)
        return history

    def resume(self, path: Path, plan: dict[str, Any]) -> None:
        """What a saved run did not note of its plan is taken on trust."""
        state = torch.load(path, DEVICE, weights_only=True)
        if changed := [name for name in plan if plan[name] != state["plan"].get(name, plan[name])]:
            raise PanthootError(
                f"{path.parent} holds a run with another {changed[0]}. Repeat its command, or change --work."
            )
        self.objective.load_state_dict(state["objective"])
        self.optimiser.adamw.load_state_dict(state["optimiser"])
        self.step, self.corrupt = state["step"], set(state["corrupt"])


def pretrain(
    sources: Sequence[Weighted], recipe: Recipe, machinery: Machinery, work: Path, out: Path, start: Path | None = None
) -> str | None:
    """Gives, on the first process, a line that says how the run ended."""
    if recipe.track_weight and not any(source.faces.has_tracks for source in sources):
        raise PanthootError("No source has a track of two faces or more, so the track term has nothing to learn from.")
    plan = {
        "set of faces": [each.faces.record.digest for each in sources],
        "set of sources": [(each.faces.digest, each.weight) for each in sources],
        "starting checkpoint": start and describe_file(start).sha256,
        **recipe.model_dump(),
    }
    with _processes() as (rank, world), _interruption() as interrupted:
        probe = Probe(machinery.probe) if machinery.probe and rank == 0 else None
        trainer = Trainer(recipe, machinery, start)
        trainer.history = trainer.history.continued(*(each.faces.record for each in sources))
        batches = Batches(sources, recipe, trainer.objective.result.patch, rank, world)
        for folder in (work, out.parent):
            folder.mkdir(parents=True, exist_ok=True)
        if (work / STATE).exists():
            trainer.resume(work / STATE, plan)
            if trainer.step < recipe.steps:
                log.info("Resuming at step %d of %d", trainer.step, recipe.steps)
        if _anywhere(trainer.step != _anywhere(trainer.step)):
            raise PanthootError(f"The machines see different runs in {work}. It must be on a disk that they share.")
        monitor = Monitor(work / "curves", trainer.step, probe) if rank == 0 else None

        steps = range(trainer.step, min(recipe.steps, machinery.stop_after or recipe.steps))
        loader, next_save = loader_of(batches, steps, machinery.workers), time.monotonic() + SAVE_SECONDS
        for batch in progress(loader, "Training", len(steps)) if monitor else loader:
            figures = trainer.learn(batch)
            if _anywhere(not np.isfinite(figures["loss"])):
                raise PanthootError(f"The loss is not finite at step {trainer.step}. Start again with a lower --rate.")
            if monitor:
                monitor.record(trainer.step, figures, warmed_up=trainer.step > recipe.steps / 5)
                if trainer.step * REPORTS % recipe.steps < REPORTS:
                    monitor.report(trainer.step, trainer.objective.result)
                if time.monotonic() > next_save:
                    trainer.save(work / STATE, plan)
                    trainer.save_model(work / LATEST, sources[0].faces)
                    next_save = time.monotonic() + SAVE_SECONDS
            if _anywhere(interrupted.is_set()):
                break
        if not monitor:
            return None
        trainer.save(work / STATE, plan)
        return _finish(trainer, sources[0].faces, work, out, trained=bool(steps))


def loader_of(batches: Batches, steps: range, workers: int | None = None) -> DataLoader[Batch]:
    """On a CPU, the training step wants every core and the loader needs little."""
    if workers is None:
        cores = (os.cpu_count() or 1) // int(os.environ.get("LOCAL_WORLD_SIZE", "1"))
        workers = min(cores - 1, MAX_WORKERS) if DEVICE.type == "cuda" else 0
    return DataLoader(batches, None, sampler=steps, num_workers=workers, pin_memory=DEVICE.type == "cuda")


def _finish(trainer: Trainer, faces: FaceSet, work: Path, out: Path, *, trained: bool) -> str:
    history = trainer.save_model(work / LATEST, faces)
    if trainer.corrupt:
        log.warning("Passed over %d corrupt crop(s)", len(trainer.corrupt))
    if trainer.step < trainer.recipe.steps:
        return f"Stopped at {history.remark}. The same command resumes, and {work / LATEST} can be exported now."
    save_vit(trainer.objective.result, out, history)
    if history.collapsed:
        return (
            f"{out} gives one vector for every face, so it cannot be exported. "
            "Start again in another --work, with more --steps or a lower --rate."
        )
    if not trained:
        return f"Nothing was trained: the run in {work} had already ended. Its model is in {out}."
    return f"Wrote {out}. `panthoot export bundle` puts it into a bundle."


def _anywhere(value: int) -> int:
    """The greatest over all processes."""
    if distributed.is_initialized():
        distributed.all_reduce(shared := torch.tensor(int(value), device=DEVICE), distributed.ReduceOp.MAX)
        return int(shared)
    return value


@contextmanager
def _processes() -> Iterator[tuple[int, int]]:
    """This one's rank, and how many there are."""
    if "WORLD_SIZE" not in os.environ:
        yield 0, 1
        return
    if DEVICE.type == "cuda":
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    distributed.init_process_group()
    try:
        yield distributed.get_rank(), distributed.get_world_size()
    finally:
        distributed.destroy_process_group()


@contextmanager
def _interruption() -> Iterator[threading.Event]:
    """Ctrl-C, or a scheduler's notice, lets the step finish and the run be saved."""
    event = threading.Event()
    earlier = {number: signal.signal(number, lambda *_: event.set()) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield event
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
