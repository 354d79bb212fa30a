"""What TensorRT for RTX's log says of the layers that it has planned. The full TensorRT's log says none of it."""

import math
import re

import msgspec

_BYTES = {"Float": 4, "Int32": 4, "Half": 2, "Int64": 8}  # any other type takes one


class PlanSize(msgspec.Struct, frozen=True):
    layers: int
    megabytes: float  # that a frame's layers read and write, their weights aside


def plan_size(log: str) -> PlanSize | None:
    layers = [re.sub(r"Constants: \[.*?\], Outputs", "", line) for line in log.splitlines() if "LayerType: " in line]
    tensors = re.findall(r"Dimensions: \[([\d,]*)\].*?Datatype: (\w+)", "\n".join(layers))
    moved = sum(math.prod(map(int, re.findall(r"\d+", sides))) * _BYTES.get(kind, 1) for sides, kind in tensors)
    return PlanSize(len(layers), round(moved / 1e6, 1)) if layers else None
