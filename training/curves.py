"""The picture of a run's progress."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure


def plot_curves(history: Sequence[Mapping[str, Any]], path: Path) -> None:
    figure = Figure((10, 4), layout="constrained")
    loss, iou = figure.subplots(1, 2)
    steps = [check["step"] for check in history]
    loss.plot(steps, [check["loss"] for check in history], marker=".")
    loss.set(xlabel="step", title="Training loss")
    for name in list(history[0]["iou"])[1:]:
        iou.plot(steps, [check["iou"][name] for check in history], marker=".", label=name.replace("$", r"\$"))
    iou.set(xlabel="step", title="Validation IoU", ylim=(0, 1))
    iou.legend()
    figure.savefig(path)
