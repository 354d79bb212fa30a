"""The training loop: one process or several under torchrun, resumable at any checkpoint."""

import hashlib
import logging
import os
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec
import torch
from torch import distributed, nn
from torch.utils.data import DataLoader
from tqdm import tqdm

from ..common.errors import InputError
from ..common.files import write_atomically
from ..datasets.labelled import Entry, open_labelled
from ..datasets.scoring import Confusion, mean
from ..datasets.splits import split
from ..runtime.preparation import pad_to_multiple, prepare
from .batches import Batches
from .checkpoint import Header, read_checkpoint, write_checkpoint
from .curves import plot_curves
from .export import checkpoint_to_onnx
from .learner import Learner
from .networks import Design
from .settings import TrainingSettings
from .start import set_start

log = logging.getLogger(__name__)
_CHECKS = 12
_SAVE_EVERY_S = 60.0


def train(folder: Path, out: Path, settings: TrainingSettings) -> dict[str, float | None]:
    """Leave the best weights in `out` as model.onnx and model.safetensors, and give their validation IoU.

    Run again with the same arguments, it goes on from its last checkpoint.
    """
    labelled = open_labelled(folder)
    training, validation = split(labelled.entries, settings.hold_out)
    design = Design.of(settings, labelled.classes)
    with _place() as (rank, processes, device):
        run = _Run(design, settings, out, device, frames=[entry.name for entry in labelled.entries])
        for entry in tqdm(labelled.entries, "Checking labels", disable=bool(rank) or None, leave=False):
            entry.load()
        if not rank:
            log.info("%d frames to train on and %d to validate on, on %s.", len(training), len(validation), device)
        loader = DataLoader(
            Batches(training, design.classes, settings.simulated, settings.seed * processes + rank),
            batch_size=None,
            sampler=range(run.step, settings.steps),
            num_workers=min(8, os.cpu_count() or 1) if device.type == "cuda" else 0,
        )
        saved_at = time.monotonic()
        bar = tqdm(loader, "Training", settings.steps, initial=run.step, disable=bool(rank) or None, unit="step")
        for image, labels in bar:
            run.losses.append(run.learn(image.to(device), labels.to(device)))
            checking = (run.step * _CHECKS) % settings.steps < _CHECKS
            if checking and not rank:
                run.check(validation)
            if (checking or time.monotonic() - saved_at > _SAVE_EVERY_S) and not rank:
                run.save()
                saved_at = time.monotonic()
        if rank:
            return {}
    write_atomically(out / "model.onnx", checkpoint_to_onnx(out / "model.safetensors"))
    plot_curves(run.history, out / "curves.png")
    return dict(run.best()["iou"])


@contextmanager
def _place() -> Iterator[tuple[int, int, torch.device]]:
    """This process's rank, the number of processes, and its device."""
    device = torch.device(f"cuda:{os.environ.get('LOCAL_RANK', 0)}" if torch.cuda.is_available() else "cpu")
    if not distributed.is_torchelastic_launched():
        yield 0, 1, device
        return
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    try:
        yield distributed.get_rank(), distributed.get_world_size(), device
    finally:
        distributed.destroy_process_group()


class _Run(Learner):
    """A learner with its history: everything that a checkpoint holds."""

    def __init__(self, design: Design, settings: TrainingSettings, out: Path, device: torch.device, frames: list[str]):
        super().__init__(design, settings, device)
        self.out, self.losses, self.history = out, list[float](), list[dict[str, Any]]()
        self.identity = hashlib.sha256(msgspec.json.encode([settings, design, frames])).hexdigest()
        if (out / "checkpoint.safetensors").exists():
            self._resume()
        else:
            set_start(self.network, design, self.start)
        if distributed.is_initialized():
            self.shared = nn.parallel.DistributedDataParallel(self.network)

    @torch.no_grad()
    def check(self, validation: Sequence[Entry]) -> None:
        self.network.eval()
        confusion = Confusion(self.design.classes)
        for counts, labels in map(Entry.load, validation):
            image = torch.from_numpy(pad_to_multiple(prepare(counts), self.design.info.size_multiple))
            logits = self.network(image[None, None].to(self.device))[0, :, : len(labels), : labels.shape[1]]
            confusion.add(labels, logits.max(0).indices.byte().cpu().numpy())
        self.history.append({"step": self.step, "loss": mean(self.losses), "iou": confusion.iou()})
        self.losses = []
        scores = ", ".join(f"{name} {iou:.3f}" for name, iou in list(confusion.iou().items())[1:] if iou is not None)
        tqdm.write(f"Step {self.step}: loss {self.history[-1]['loss']:.3f}, IoU {scores or 'unmeasured'}")
        if self.best() is self.history[-1]:
            write_checkpoint(self.out / "model.safetensors", Header(design=self.design), self.network.state_dict())

    def best(self) -> dict[str, Any]:
        """With no target among the validation frames, finding nothing would score best: take the latest."""
        measured = [check for check in self.history if any(iou is not None for iou in list(check["iou"].values())[1:])]
        return max(reversed(measured), key=lambda check: mean(check["iou"].values()), default=self.history[-1])

    def save(self) -> None:
        progress = {"identity": self.identity, "step": self.step, "losses": self.losses, "history": self.history}
        tensors = self.network.state_dict() | self.optimiser.state
        write_checkpoint(self.out / "checkpoint.safetensors", Header(design=self.design, progress=progress), tensors)

    def _resume(self) -> None:
        header, tensors = read_checkpoint(self.out / "checkpoint.safetensors")
        if header.progress.get("identity") != self.identity:
            raise InputError(f"{self.out} holds a run with other settings or frames. Choose another --out.")
        for name, tensor in (self.network.state_dict() | self.optimiser.state).items():
            tensor.copy_(tensors[name])
        self.step, self.losses, self.history = (header.progress[key] for key in ("step", "losses", "history"))
        log.info("Going on from step %d.", self.step)
