"""Non-uniformity correction (NUC): evening out a sensor's pixels, and replacing the bad ones."""

import io
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from ....common.errors import InputError
from ....common.files import write_atomically
from ...arrays import Array, Floats, Mask
from ...frame import Frame
from ..pixels import MAX_PIXELS

MAX_BAD_SHARE = 0.02
_VERSION = 1
_LIMITS = {"uint8": (0.5, 0.0, 255.0), "uint16": (0.5, 0.0, 65535.0), "float32": (0.0, -1e30, 1e30)}  # rounding, range


class Correction:
    """counts x gain + offset, with each bad pixel then taken from its neighbours."""

    def __init__(self, gain: Floats, offset: Floats, bad: Mask, depth: str) -> None:
        self.gain, self.offset, self.bad, self.depth = gain, offset, bad, depth
        self._bad_at = np.flatnonzero(bad)
        self._neighbours_at = _good_neighbours(bad)

    def __call__(self, frame: Frame) -> Frame:
        if frame.counts.shape != self.gain.shape or frame.counts.dtype.name != self.depth:
            made_for, given = _describe(self.gain, self.depth), _describe(frame.counts, frame.counts.dtype.name)
            raise InputError(
                f"The correction is for {made_for} frames, not {given}. Run calibrate-camera for this one."
            )
        from .nuc_kernel import correct  # Numba is slow to import, and most sources have no correction

        counts = np.empty(self.gain.shape, self.depth)
        tables = self.gain.ravel(), self.offset.ravel(), self._bad_at, self._neighbours_at
        correct(frame.raw_counts.ravel(), *tables, *_LIMITS[self.depth], counts.ravel())
        return replace(frame, counts=counts, correction=self, uncorrected=frame.raw_counts)

    def save(self, path: Path) -> None:
        content = io.BytesIO()
        np.savez(content, version=_VERSION, gain=self.gain, offset=self.offset, bad=self.bad, depth=self.depth)
        write_atomically(path, content.getvalue())


def load_correction(path: Path) -> Correction:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > 10 * MAX_PIXELS:
                raise ValueError
        with np.load(path, allow_pickle=False) as stored:
            if stored["version"] != _VERSION:
                raise InputError(f"{path} was made by another version of thermwatch. Run calibrate-camera again.")
            gain, offset = (np.ascontiguousarray(stored[name], np.float32) for name in ("gain", "offset"))
            bad, depth = stored["bad"].astype(bool), str(stored["depth"])
        sound = gain.ndim == 2 and gain.shape == offset.shape == bad.shape and depth in _LIMITS
        if not (sound and (gain > 0).all() and np.isfinite(gain + offset).all() and bad.mean() <= MAX_BAD_SHARE):
            raise ValueError
    except FileNotFoundError:
        raise InputError(f"{path} does not exist. Make it with calibrate-camera.") from None
    except (ValueError, KeyError, EOFError, MemoryError, zipfile.BadZipFile):
        raise InputError(f"{path} is not a whole sensor correction. Make one with calibrate-camera.") from None
    return Correction(gain, offset, bad, depth)


def _good_neighbours(bad: Mask) -> Array:
    """Flat indices (bad pixels, 8). A neighbour that is bad itself gives way to the nearest good pixel."""
    from scipy.ndimage import distance_transform_edt

    nearest = np.ravel_multi_index(distance_transform_edt(bad, return_distances=False, return_indices=True), bad.shape)
    rows, columns = np.nonzero(bad)
    padded = np.pad(nearest, 1, mode="reflect")
    around = [(down, right) for down in range(3) for right in range(3) if (down, right) != (1, 1)]
    return np.stack([padded[rows + down, columns + right] for down, right in around], axis=1)


def _describe(array: Array, depth: str) -> str:
    return f"{array.shape[1]}x{array.shape[0]} {depth}"
