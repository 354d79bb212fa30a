"""`python -m thermwatch.training.averaging A B FOLDER` writes the mean of a model and one fine-tuned from it.

The mean keeps much of what a short fine-tuning forgets.
"""

import sys
from pathlib import Path

from .checkpoint import Header, read_checkpoint, write_checkpoint
from .export import checkpoint_to_onnx


def write_mean(start: Path, tuned: Path, folder: Path) -> None:
    (header, before), (_, after) = read_checkpoint(start), read_checkpoint(tuned)
    mean = {name: (one + after[name]) / 2 if one.is_floating_point() else after[name] for name, one in before.items()}
    write_checkpoint(folder / "model.safetensors", Header(design=header.design), mean)
    (folder / "model.onnx").write_bytes(checkpoint_to_onnx(folder / "model.safetensors"))


if __name__ == "__main__":
    write_mean(*map(Path, sys.argv[1:]))
