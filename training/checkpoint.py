"""Weights on disk, as safetensors, so that loading one never runs code."""

from pathlib import Path
from typing import Any, Literal

import msgspec
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor, nn

from ..common.errors import InputError
from ..common.files import write_atomically
from ..engines.model_info import BUNDLED_MODEL, METADATA_KEY
from .networks import Design

BUNDLED_WEIGHTS = BUNDLED_MODEL.with_suffix(".safetensors")


class Header(msgspec.Struct, frozen=True, kw_only=True):
    version: Literal[1] = 1
    design: Design
    progress: dict[str, Any] = {}  # what an unfinished run needs to go on


def write_checkpoint(path: Path, header: Header, tensors: dict[str, Tensor]) -> None:
    plain = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    write_atomically(path, save(plain, {METADATA_KEY: msgspec.json.encode(header).decode()}))


def read_checkpoint(path: Path) -> tuple[Header, dict[str, Tensor]]:
    try:
        with safe_open(path, "pt") as file:
            header = msgspec.json.decode((file.metadata() or {}).get(METADATA_KEY, "{}"), type=Header)
            return header, {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except (SafetensorError, msgspec.DecodeError, OSError) as error:
        raise InputError(f"{path} is not a .safetensors file written by thermwatch train: {error}.") from error


def load_network(path: Path) -> tuple[Design, nn.Module]:
    header, tensors = read_checkpoint(path)
    network = header.design.build()
    try:
        network.load_state_dict({name: tensors[name] for name in network.state_dict()})
    except (KeyError, RuntimeError) as error:
        raise InputError(f"{path} does not hold the weights of the network that it names.") from error
    return header.design, network.eval()
