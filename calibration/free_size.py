"""Making a fixed-size export take frames of any size, where its layers allow."""

import numpy as np
from onnx import ModelProto, TensorProto, helper

from ..engines.cpu import RUNTIME_ERRORS, open_session, session_options
from ..runtime.arrays import Array
from .graph import Rewrite, constants, copy_of, replace_all, tidy

SIZE_MULTIPLE = 32
TRIAL_SIZES_HW = ((256, 320), (352, 288))
_LOCAL_POOL = 3  # a larger window may be an adaptive one, worked out for the exported size


def with_free_size(model: ModelProto, channels: int, exported_hw: tuple[int, int] | None) -> ModelProto | None:
    """None if it does not run at other sizes, or might mean something else there."""
    if exported_hw and any(
        max(attribute.ints) > _LOCAL_POOL
        for node in model.graph.node
        for attribute in node.attribute
        if node.op_type.endswith("Pool") and attribute.name == "kernel_shape"
    ):
        return None
    if exported_hw:
        freed = _freed(_resizing_with_the_image(tidy(model), exported_hw), channels)
        if freed is not None:
            return freed
    return _freed(model, channels)  # tidying fixes the sizes that this one still computes


def try_on_noise(model: ModelProto, channels: int, size_hw: tuple[int, int]) -> Array:
    image = np.random.default_rng(0).random((1, channels, *size_hw), np.float32)
    session = open_session(model.SerializeToString(), session_options())
    return np.asarray(session.run(None, {model.graph.input[0].name: image})[0])


def _freed(model: ModelProto, channels: int) -> ModelProto | None:
    model = copy_of(model)
    graph, shape = model.graph, (1, channels, "height", "width")
    replace_all(graph.input, [helper.make_tensor_value_info(graph.input[0].name, TensorProto.FLOAT, shape)])
    graph.output[0].type.tensor_type.ClearField("shape")
    del graph.value_info[:]
    try:
        first, second = (try_on_noise(model, channels, size_hw).shape for size_hw in TRIAL_SIZES_HW)
    except RUNTIME_ERRORS:
        return None
    return None if len(first) == 4 and first == second else model


def _resizing_with_the_image(model: ModelProto, exported_hw: tuple[int, int]) -> ModelProto:
    """A Resize to a stored size that is the image's over some stride becomes one to the image's over that stride."""
    values, rewrite = constants(model.graph), Rewrite(model.graph)
    image_hw = rewrite.add("Shape", model.graph.input[0].name, start=2)
    for node in model.graph.node:
        if node.op_type == "Resize" and node.input[3:] and node.input[3] in values:
            sizes = values[node.input[3]]
            stride = max(1, exported_hw[1] // sizes[-1])
            if SIZE_MULTIPLE % stride == 0 and tuple(sizes[-2:] * stride) == exported_hw:
                sides = rewrite.add("Div", image_hw, rewrite.constant("stride", np.array([stride])))
                leading = np.concatenate([[1], sizes[1:]])[:-2]  # a batch of one, and the channels
                node.input[3] = rewrite.add("Concat", rewrite.constant("leading", leading), sides, axis=0)
        rewrite.nodes.append(node)
    rewrite.finish()
    return model
