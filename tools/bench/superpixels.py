"""ESSG beside other superpixels, all on one thread: speed, and the paper's Table 3."""

import importlib
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from ...datasets.sample import IGNORE
from ...runtime.arrays import Array, Mask
from ...runtime.refinement import refine, refine_scores, superpixels
from ._scenes import Case, Cases, best_ms

_COUNT = 1600
_SCENES = 24
_COMPACTNESSES = (0.5, 1, 2, 4, 10, 20)
_FAST_SLIC = "fast-slic (AVX2)"

Method = Callable[..., Array]  # takes a case, and for SLIC a compactness


def run(model: Path | None = None, data: Path | None = None) -> None:
    threads, cases, peers = cv2.getNumThreads(), Cases(model), _peers()
    cv2.setNumThreads(1)
    try:
        scenes = list(cases.simulated(_SCENES))
        _speed(scenes, peers)
        _growth(scenes[0])
        _quality(f"{len(scenes)} simulated scenes", scenes, peers)
        if data:
            _quality("MassMIND's real obstacle masks", list(cases.massmind(data)), peers)
        else:
            print("Real masks: not measured. Give --data.")
    finally:
        cv2.setNumThreads(threads)


def _peers() -> dict[str, Method]:
    peers: dict[str, Method] = {}
    libraries: dict[str, dict[str, Method]] = {
        "fast_slic.avx2": {_FAST_SLIC: _fast_slic},
        "cv2.ximgproc": {"OpenCV SLIC": _opencv_slic, "OpenCV SEEDS": _seeds},
        "skimage.segmentation": {"scikit-image SLIC": _skimage_slic, "scikit-image watershed": _watershed},
    }
    for module, methods in libraries.items():
        try:
            library = importlib.import_module(module)
        except ImportError:
            print(f"Not installed, so left out: {', '.join(methods)}. `make bench` installs the peers.")
        else:
            peers |= {name: partial(method, library) for name, method in methods.items()}
    return peers


def _eight_bits(case: Case) -> Array:
    return cv2.convertScaleAbs(case.image, alpha=255)


def _fast_slic(library: Any, case: Case, compactness: float = 10) -> Any:
    slic = library.SlicAvx2(num_components=_COUNT, compactness=compactness, num_threads=1)
    return slic.iterate(cv2.cvtColor(_eight_bits(case), cv2.COLOR_GRAY2RGB))


def _opencv_slic(library: Any, case: Case, compactness: float = 10) -> Any:
    slic = library.createSuperpixelSLIC(
        case.image * 100, library.SLIC, int((case.image.size / _COUNT) ** 0.5), compactness
    )
    slic.iterate(10)
    slic.enforceLabelConnectivity()
    return slic.getLabels()


def _seeds(library: Any, case: Case) -> Any:
    # SEEDS rounds to its blocks: asked for 1600 it makes 1280, and asked for 1800 it makes 1620.
    seeds = library.createSuperpixelSEEDS(*case.image.shape[::-1], 1, 1800, num_levels=2, histogram_bins=32)
    seeds.iterate(_eight_bits(case), 4)
    return seeds.getLabels()


def _skimage_slic(library: Any, case: Case, compactness: float = 10) -> Any:
    return library.slic(case.image, _COUNT, compactness / 100, channel_axis=None, min_size_factor=0.25)


def _watershed(library: Any, case: Case) -> Any:
    return library.watershed(np.hypot(*np.gradient(case.image)), _COUNT)


def _essg(case: Case) -> Array:
    return superpixels(case.image, case.probabilities, _COUNT)


def _speed(scenes: Sequence[Case], peers: dict[str, Method]) -> None:
    """Methods take turns on each scene, so that a busy machine slows them alike."""
    methods = {"ESSG": _essg, "refine": lambda case: refine(case.image, case.probabilities), **peers}
    times_ms: dict[str, list[float]] = {name: [] for name in methods}
    for number, case in enumerate(scenes):
        for name, method in methods.items():
            quick = name in ("ESSG", "refine", _FAST_SLIC)
            if quick or number < 5:
                times_ms[name].append(best_ms(partial(method, case), 7 if quick else 2))
    print(f"\n{f'640x512, K {_COUNT}, ms':32}{'median':>8}{'slowest':>9}{'against fast-slic':>19}")
    for name, times in times_ms.items():
        ratio = f"{np.median(times_ms[_FAST_SLIC]) / np.median(times):18.2f}x" if _FAST_SLIC in peers else ""
        print(f"{name:32}{np.median(times):8.2f}{max(times):9.2f}{ratio}")
    image, sea = scenes[0].image, np.zeros_like(scenes[0].probabilities)
    sea[0] = 1
    print(f"{'refine, empty sea':32}{best_ms(partial(refine, image, sea), 7):8.2f}")


def _growth(case: Case) -> None:
    """Each size works through about as many pixels, so that the smallest does not have the cache to itself."""
    print(f"\n{'The scene tiled, ns a pixel':32}{'ESSG':>8}{'refine, as run calls it':>25}")
    logits = np.log(case.probabilities[:, ::2, ::2] + 1e-9)
    for tiles in (1, 2, 3):
        height, width = np.multiply(case.image.shape, tiles)
        costs = []
        for method, scores in (
            (partial(superpixels, count=_COUNT * tiles**2), case.probabilities),
            (partial(refine_scores, logits=True, coarse=True), logits),
        ):
            copies = [[np.tile(array, (tiles, tiles)) for array in (case.image, scores)] for _ in range(9 // tiles**2)]
            costs.append(1e6 * best_ms(partial(_on_each, method, copies), 7) / (len(copies) * height * width))
        print(f"{f'{width}x{height}':32}{costs[0]:8.1f}{costs[1]:25.2f}")


def _on_each(method: Callable[..., object], inputs: Sequence[Sequence[Array]]) -> None:
    for arrays in inputs:
        method(*arrays)


def _quality(title: str, cases: Sequence[Case], peers: dict[str, Method]) -> None:
    print(f"\n{title:40}{'count':>6}{'recall, 2 px':>14}{'recall, exact':>15}{'ASA':>9}")
    blind = [case._replace(probabilities=np.ones((1, *case.image.shape), np.float32)) for case in cases]
    rows = {"ESSG": _measure(_essg, cases), "ESSG without the network": _measure(_essg, blind)}
    for name, method in peers.items():
        if name in (_FAST_SLIC, "OpenCV SLIC"):
            tried = np.array([_measure(partial(method, compactness=m), cases) for m in _COMPACTNESSES])
            rows[f"{name}, best m of each column"] = np.array([tried[tried[:, 1].argmax(), 0], *tried.max(0)[1:]])
        elif "SLIC" not in name:
            rows[name] = _measure(method, cases)
    for name, (count, near, exact, accuracy) in rows.items():
        print(f"{name:40}{count:6.0f}{near:14.2%}{exact:15.2%}{accuracy:9.3%}")
    if slics := [row for name, row in rows.items() if "best m" in name]:
        near, exact = (1 - rows["ESSG"][1:3]) / (1 - np.max(slics, axis=0)[1:3])
        print(f"{'Boundary missed, ESSG over best SLIC':46}{near:14.2f}{exact:15.2f}")


def _measure(method: Method, cases: Sequence[Case]) -> Array:
    """Mean count, recall of the targets' boundary within 2 px and exactly, and achievable segmentation accuracy."""
    count, found, boundary, right, pixels = 0, np.zeros(2), 0, 0, 0
    for case in cases:
        labels, known = method(case), case.truth != IGNORE
        wanted, drawn = _boundary(case.truth) & ~_within(~known, 1), _boundary(labels)
        found += np.count_nonzero(wanted & _within(drawn, 2)), np.count_nonzero(wanted & drawn)
        boundary += int(wanted.sum())
        overlaps = [
            np.bincount(labels[case.truth == c], minlength=labels.max() + 1) for c in np.unique(case.truth[known])
        ]
        right, pixels = right + np.max(overlaps, axis=0).sum(), pixels + int(known.sum())
        count += len(np.flatnonzero(np.bincount(labels.ravel())))
    return np.array([count / len(cases), *found / boundary, right / pixels])


def _boundary(labels: Array) -> Mask:
    """One pixel wide: those that differ from the next to the right or below."""
    across, down = np.diff(labels, axis=1, append=labels[:, -1:]), np.diff(labels, axis=0, append=labels[-1:])
    return np.asarray((across != 0) | (down != 0))


def _within(area: Mask, reach: int) -> Mask:
    return np.asarray(cv2.dilate(area.view(np.uint8), np.ones((2 * reach + 1,) * 2, np.uint8))).view(bool)
