"""The training loop: one process or several under torchrun, resumable at any checkpoint."""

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

from ..common.ownership import OwnFiles
from ..datasets.labelled import Entry, open_labelled
from ..datasets.scoring import Confusion, mean
from ..datasets.splits import split
from ..runtime.preparation import pad_to_multiple, prepare
from .batches import LANES, Batches
from .checkpoint import Header, read_checkpoint, write_checkpoint
from .curves import plot_curves
from .export import checkpoint_to_onnx
from .learner import Learner
from .networks import Design
from .resuming import CHECKPOINT_NAME, RESULT_NAMES, check_resumable, identify
from .settings import TrainingSettings
from .start import fitted_to_start, set_start

log = logging.getLogger(__name__)
_CHECKS = 12
_SAVE_EVERY_S = 60.0


def train(folder: Path, out: Path, settings: TrainingSettings, pause_at: int | None = None) -> dict[str, float | None]:
    """Leave the best weights in `out` as model.onnx and model.safetensors, and give their validation IoU.

    Run again with the same arguments, it goes on from its last checkpoint. It stops early at step `pause_at`.
    """
    own = OwnFiles("train", out)
    own.claim(*(out / name for name in RESULT_NAMES))
    labelled = open_labelled(folder)
    training, validation = split(labelled.entries, settings.hold_out)
    design = Design.of(settings, labelled.classes, scene_map=any(entry.scene_file for entry in training))
    if (out / CHECKPOINT_NAME).exists():  # a run goes on with the form of the network that it began with
        design = msgspec.structs.replace(design, compact=read_checkpoint(out / CHECKPOINT_NAME)[0].design.compact)
    else:
        design = fitted_to_start(design, settings.start)
    with _place() as (rank, processes, device):
        checked = tqdm(labelled.entries, "Checking labels", disable=bool(rank) or None, leave=False)
        run = _Run(design, settings, device, out, own, identify(settings, design, checked))
        run.begin(labelled.entries)
        if not rank:
            log.info("%d frames to train on and %d to validate on, on %s.", len(training), len(validation), device)
        loader = DataLoader(
            Batches(training, design, settings, settings.seed * processes + rank),
            batch_size=None,
            sampler=range(run.step, min(settings.steps, pause_at or settings.steps)),
            num_workers=min(2 * settings.batch + 2, LANES, (os.cpu_count() or 1) - 1) if device.type == "cuda" else 0,
            pin_memory=device.type == "cuda",
        )
        saved_at = time.monotonic()
        bar = tqdm(loader, "Training", settings.steps, initial=run.step, disable=bool(rank) or None, unit="step")
        for batch in bar:
            run.losses.append(run.learn(*(part.to(device, non_blocking=True) for part in batch)))
            checking = (run.step * _CHECKS) % settings.steps < _CHECKS or run.step == pause_at
            if checking and not rank:
                run.check(validation)
            due = checking or time.monotonic() - saved_at > _SAVE_EVERY_S
            if due and not rank:
                run.save()
                saved_at = time.monotonic()
        if rank:
            return {}
    own.write(out / "model.onnx", checkpoint_to_onnx(out / "model.safetensors"))
    with own.writing(out / "curves.png"):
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

    def __init__(
        self,
        design: Design,
        settings: TrainingSettings,
        device: torch.device,
        out: Path,
        own: OwnFiles,
        identity: dict[str, str],
    ):
        super().__init__(design, settings, device)
        self.out, self.losses, self.history = out, list[float](), list[dict[str, Any]]()
        self.own, self.identity = own, identity

    def begin(self, entries: Sequence[Entry]) -> None:
        if (self.out / CHECKPOINT_NAME).exists():
            self._resume(entries)
        else:
            set_start(self.network, self.design, self.start)
        if distributed.is_initialized():
            self.shared = nn.parallel.DistributedDataParallel(self.network)

    @torch.no_grad()
    def check(self, validation: Sequence[Entry]) -> None:
        self.network.eval()
        confusion = Confusion(self.design.classes)
        for counts, labels, _ in map(Entry.load, validation):
            image = torch.from_numpy(pad_to_multiple(prepare(counts), self.design.info.size_multiple))
            logits = self.network(image[None, None].to(self.device))[0][0, :, : len(labels), : labels.shape[1]]
            confusion.add(labels, logits.max(0).indices.byte().cpu().numpy())
        self.history.append({"step": self.step, "loss": mean(self.losses), "iou": confusion.iou()})
        self.losses = []
        scores = ", ".join(f"{name} {iou:.3f}" for name, iou in list(confusion.iou().items())[1:] if iou is not None)
        tqdm.write(f"Step {self.step}: loss {self.history[-1]['loss']:.3f}, IoU {scores or 'unmeasured'}")
        if self.best() is self.history[-1]:
            with self.own.writing(path := self.out / "model.safetensors"):
                write_checkpoint(path, Header(design=self.design), self.network.state_dict())

    def best(self) -> dict[str, Any]:
        """With no target among the validation frames, finding nothing would score best: take the latest."""
        measured = [check for check in self.history if any(iou is not None for iou in list(check["iou"].values())[1:])]
        return max(reversed(measured), key=lambda check: mean(check["iou"].values()), default=self.history[-1])

    def save(self) -> None:
        progress = self.identity | {"step": self.step, "losses": self.losses, "history": self.history}
        tensors = self.network.state_dict() | self.optimiser.state
        with self.own.writing(path := self.out / CHECKPOINT_NAME):
            write_checkpoint(path, Header(design=self.design, progress=progress), tensors)

    def _resume(self, entries: Sequence[Entry]) -> None:
        header, tensors = read_checkpoint(self.out / CHECKPOINT_NAME)
        check_resumable(self.out / CHECKPOINT_NAME, header.progress, self.identity, entries)
        for name, tensor in (self.network.state_dict() | self.optimiser.state).items():
            tensor.copy_(tensors[name])
        self.step, self.losses, self.history = (header.progress[key] for key in ("step", "losses", "history"))
        log.info("Going on from step %d.", self.step)
