"""Frames with known targets, what a blurry network would say of them, and running the kernels on them."""

from contextlib import ExitStack

import cv2
import numpy as np

from thermwatch.engines.cuda import Staged, driver, primary_context
from thermwatch.runtime.refinement import refine_scores, superpixels
from thermwatch.runtime.refinement.cuda import CudaRefiner, CudaSuperpixels
from thermwatch.runtime.refinement.settings import FOR_SUPERPIXELS, checked_settings

# (height, width, classes, flat)
SHAPES = [
    (120, 160, 3, False),
    (97, 131, 3, False),
    (64, 48, 3, True),
    (33, 257, 2, False),
    (70, 45, 9, False),
    (40, 40, 1, False),
    (1, 50, 3, False),
    (50, 1, 3, False),
    (1, 1, 2, False),
]


def random_case(seed, height, width, classes, flat=False):
    """An image and logits. The first target lies in a corner, and the network misplaces and blurs them all."""
    rng = np.random.default_rng(seed)
    image = rng.normal(0.3, 0.02, (height, width)).astype(np.float32)
    logits = rng.normal(0, 0.3, (classes, height, width)).astype(np.float32)
    logits[0] += 5
    for target in range(5 if classes > 1 else 0):
        centre = rng.integers(0, (width, height)) if target else np.array([width - 1, height - 1]) * (seed % 2)
        axes, angle, said = rng.integers(1, 22, 2).tolist(), rng.uniform(0, 180), np.zeros_like(image)
        cv2.ellipse(image, centre.tolist(), axes, angle, 0, 360, rng.uniform(0, 1), -1)
        cv2.ellipse(said, (centre + rng.integers(-2, 3, 2)).tolist(), axes, angle, 0, 360, 10, -1)
        logits[rng.integers(1, classes)] += cv2.GaussianBlur(said, (0, 0), 3)
    return np.full_like(image, 0.5) if flat else image.clip(0, 1), logits


def softmax(logits):
    powers = np.exp(logits - logits.max(0))
    return powers / powers.sum(0)


def _run(kernels, gpu, inputs, outputs):
    with ExitStack() as owner:
        stream = driver().Stream()
        staged = [Staged(array.shape, array.dtype, gpu, owner) for array in inputs + outputs]
        for buffer, array in zip(staged, inputs + outputs, strict=True):
            buffer.upload(array, stream)
        kernels.enqueue(*(buffer.pointer for buffer in staged), stream)
        for buffer in staged:
            buffer.download(stream)
        stream.synchronize()
        return [buffer.host.copy() for buffer in staged[len(inputs) :]]


def gpu_superpixels(image, probabilities, **parameters):
    with (
        primary_context() as gpu,
        CudaSuperpixels(image.shape, len(probabilities), checked_settings(FOR_SUPERPIXELS, **parameters)) as kernels,
    ):
        return _run(kernels, gpu, [image, probabilities], [np.full(image.shape, -1, np.int32)])[0]


def gpu_refine(frames, padding=0, **options):
    """(mask, confidence, fault) of each (image, scores), all through one refiner. Padding holds NaN."""
    classes, height, width = frames[0][1].shape
    padded_hw = height + padding, width + padding
    outputs = [*np.full((2, height, width), 77, np.uint8), np.zeros(1, np.int32)]

    def padded(array):
        return np.pad(array, [(0, 0)] * (array.ndim - 2) + [(0, padding)] * 2, constant_values=np.nan)

    with primary_context() as gpu, CudaRefiner((height, width), classes, padded_hw=padded_hw, **options) as kernels:
        return [_run(kernels, gpu, [padded(image), padded(scores)], outputs) for image, scores in frames]


def assert_back_ends_agree(shape):
    frames = [random_case(seed, *shape) for seed in range(2)]
    for (image, logits), count in zip(frames, (1600, 40), strict=True):
        expected = superpixels(image, softmax(logits), count)
        np.testing.assert_array_equal(gpu_superpixels(image, softmax(logits), count=count), expected)
    for logits, padding in (True, 0), (False, 5):
        given = [(image, scores if logits else softmax(scores)) for image, scores in frames]
        for frame, (*outputs, fault) in zip(given, gpu_refine(given, padding, logits=logits), strict=True):
            np.testing.assert_array_equal(outputs, refine_scores(*frame, logits=logits))
            assert not fault
