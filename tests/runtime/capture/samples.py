"""Small files and frames in the formats that cameras write, built from their published layouts."""

import io
import struct

import cv2
import numpy as np
from PIL import Image

PLANCK = (21106.77, 0.012545258, 1501.0, 1.0, -7340)  # R1, R2, B, F, O


def scene(height=24, width=32, seed=0, level=29000):
    """A noisy sea with one warm pixel."""
    counts = np.random.default_rng(seed).normal(level, 5, (height, width)).astype(np.uint16)
    counts[height // 2, width // 3] = level + 2000
    return counts


def fff(counts, *, order=">", record_order="<", png=None, payload=None, size=None, distance_m=1.0, seconds=0.0, fps=0):
    """`png` is "swapped" or "plain"."""
    if png:
        payload = cv2.imencode(".png", counts.byteswap() if png == "swapped" else counts)[1].tobytes()
    image = struct.pack(f"{record_order}3H26x", 2, *(size or counts.shape[::-1]))
    image += payload or counts.astype(f"{record_order}u2").tobytes()

    r1, r2, b, f, o = PLANCK
    calibration = bytearray(1200)
    struct.pack_into(f"{record_order}H", calibration, 0, 2)
    floats = {32: 0.95, 36: distance_m, 40: 293.15, 44: 293.15, 48: 293.15, 52: 1, 60: 0.5, 88: r1, 92: b, 96: f}
    floats |= {112: 0.006569, 116: 0.01262, 120: -0.002276, 124: -0.00667, 128: 1.9, 780: r2}
    for offset, value in floats.items():
        struct.pack_into(f"{record_order}f", calibration, offset, value)
    struct.pack_into(f"{record_order}i", calibration, 776, o)
    struct.pack_into(f"{record_order}II", calibration, 900, int(seconds), round(seconds % 1 * 1000))
    struct.pack_into(f"{record_order}H", calibration, 1124, fps)

    header = struct.pack(f"{order}4s16x3I32x", b"FFF\0", 100, 64, 3)
    directory = struct.pack(f"{order}H10xII12x", 32, 160, len(calibration))
    directory += struct.pack(f"{order}H10xII12x", 1, 160 + len(calibration), len(image)) + bytes(32)
    return header + directory + calibration + image


def jpeg(pixels=None, *, make=None, fff_block=b"", orientation=None):
    exif = Image.Exif()
    exif.update({tag: value for tag, value in ((0x010F, make), (0x0112, orientation)) if value})
    file = io.BytesIO()
    Image.fromarray(np.full((30, 40), 90, np.uint8) if pixels is None else pixels).save(file, "JPEG", exif=exif)
    pieces = [fff_block[start : start + 1000] for start in range(0, len(fff_block), 1000)]
    segments = b"".join(
        b"\xff\xe1" + struct.pack(">H5s3B", len(piece) + 10, b"FLIR\0", 1, number, len(pieces) - 1) + piece
        for number, piece in enumerate(pieces)
    )
    return file.getvalue()[:2] + segments + file.getvalue()[2:]


def write_video(path, frames, codec="MJPG", fps=20):
    depth = cv2.CV_16U if frames[0].dtype == np.uint16 else cv2.CV_8U
    options = [cv2.VIDEOWRITER_PROP_DEPTH, depth, cv2.VIDEOWRITER_PROP_IS_COLOR, int(frames[0].ndim == 3)]
    size = frames[0].shape[1::-1]
    writer = cv2.VideoWriter(str(path), cv2.CAP_FFMPEG, cv2.VideoWriter.fourcc(*codec), fps, size, options)
    for frame in frames:
        writer.write(frame)
    writer.release()
    return path


def celsius(frame):
    return frame.radiometry.kelvin(frame.counts) - 273.15
