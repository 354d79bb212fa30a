"""A network and its optimiser, and one step of learning."""

import torch
from msgspec.structs import replace
from torch import nn
from torch.nn.functional import cross_entropy

from ..common.errors import ThermwatchError
from .losses import scene_loss, segmentation_loss
from .networks import Design
from .optimiser import Optimiser
from .settings import TrainingSettings
from .start import choose_start, scene_teacher

_FEEDBACK_WEIGHT, _SCENE_WEIGHT = 1.0, 0.5
# The peak rate, and the encoder's share of it. With small batches, a higher share destroys the pretrained features.
_RATES, _FINE_TUNING_RATE = {"scratch": (8e-3, 1.0), "imagenet": (6e-3, 0.03)}, (3e-3, 0.1)
_FROZEN_NORM_SHARE = 0.1  # the last steps run on frozen batch statistics, as the exported model will
_FROZEN_NORM_STEP = 12_000  # or sooner in a long run: the statistics of so few frames are mostly noise


class Learner:
    def __init__(self, design: Design, settings: TrainingSettings, device: torch.device) -> None:
        self.start = choose_start(settings.start, design)
        # With no labels for it, the scene map would drift as the layers under it change. It follows its old self.
        self.teacher = None if design.scene_map or not design.compact else scene_teacher(self.start)
        if self.teacher is not None:
            self.teacher.to(device)
            design = replace(design, scene_map=True)
        self.design, self.settings, self.device, self.step = design, settings, device, 0
        self.loss = settings.loss or ("edge-dice" if design.network == "iernet" else "ce-dice")
        self.feedback = _FEEDBACK_WEIGHT * (design.network == "global-edge" and "feedback" not in settings.without)
        usual_rate, encoder_share = _RATES.get(self.start, _FINE_TUNING_RATE)
        self.peak_rate = settings.learning_rate or usual_rate
        torch.manual_seed(settings.seed)
        self.network = design.build().to(device).to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        if device.type == "cuda":  # some filters are fixed only because a CPU is slow to train them
            self.network.requires_grad_()
        self.optimiser = Optimiser(self.network, min(1.0, encoder_share * settings.batch**0.5))
        self.shared: nn.Module = self.network  # wrapped, when several processes train it

    def learn(self, image: torch.Tensor, labels: torch.Tensor, scene_map: torch.Tensor) -> float:
        done = self.step / self.settings.steps
        self.network.train()
        if done >= 1 - _FROZEN_NORM_SHARE or self.step >= _FROZEN_NORM_STEP * self.settings.batch:
            for layer in self.network.modules():
                if isinstance(layer, nn.BatchNorm2d):
                    layer.eval()
        torch.manual_seed(hash((self.settings.seed, self.step)))  # so that a resumed run draws what it would have
        # bfloat16 has float32's range, so mixed precision needs no loss scaling.
        with torch.autocast(self.device.type, torch.bfloat16, enabled=self.device.type == "cuda" or self.settings.bf16):
            logits, *scene = self.shared(image)
        loss = segmentation_loss(self.loss, logits, labels, image, self.feedback)
        if self.teacher is not None:
            loss = loss + _SCENE_WEIGHT * cross_entropy(scene[0].float(), self.teacher(image)[1].softmax(1))
        elif scene:
            loss = loss + _SCENE_WEIGHT * scene_loss(scene[0], scene_map)
        if not loss.isfinite():
            raise ThermwatchError(f"The loss is not finite at step {self.step}. Start again with another --seed.")
        loss.backward()
        self.step += 1
        nn.utils.clip_grad_norm_(self.network.parameters(), 2.0, foreach=True)
        warm_up = min(1.0, self.step / min(100, self.settings.steps / 10))
        self.optimiser.step(self.step, self.peak_rate * warm_up * (1 - done) ** 0.9)
        return loss.item()
