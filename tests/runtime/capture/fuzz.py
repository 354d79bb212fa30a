"""Mutation fuzzing of the file readers: `python -m tests.runtime.capture.fuzz SECONDS [FILE...]`.

A damaged file may be read or refused. Any other exception, a numeric warning or a non-finite degree is a failure.
"""

import logging
import random
import resource
import struct
import sys
import tempfile
import time
import warnings
from collections import Counter
from pathlib import Path

import numpy as np

from tests.runtime.capture.samples import fff, jpeg, scene
from thermwatch.common.errors import InputError
from thermwatch.runtime.capture import open_source

EXTREMES = [bytes(4), b"\xff" * 4, b"\x7f\xff\xff\xff", b"\xff\xff\xff\x7f", b"FFF\0", b"\0\0\0\1", b"\1\0\0\0"]
EXTREMES += [struct.pack(f"{order}f", value) for order in "<>" for value in (np.nan, np.inf, -1, 1e-38, 3e38, 2.9)]
CALIBRATION_FIELDS = [160 + at for at in (*range(32, 64, 4), *range(88, 132, 4), 776, 780, 900, 904, 1124, 1200, 1204)]


def flir_seeds():
    counts = scene(12, 16, level=20000)
    blocks = [fff(counts), fff(counts, order="<", record_order=">"), fff(counts, png="swapped")]
    sequence = b"".join(fff(scene(12, 16, seed), seconds=1e9 + seed, fps=30) for seed in range(3))
    return [*blocks, sequence, *(jpeg(fff_block=block) for block in blocks)]


def mutated(content, chance):
    content, start = bytearray(content), max(0, content.find(b"FFF\0"))
    for _ in range(chance.randint(1, 5)):
        anywhere = chance.randrange(len(content) + 1)
        at = chance.choice([anywhere, start + chance.randrange(256), start + chance.choice(CALIBRATION_FIELDS)])
        how = chance.random()
        if how < 0.45:
            content[at : at + 4] = chance.choice(EXTREMES)
        elif how < 0.85:
            content[at : at + 1] = chance.randbytes(1)
        elif how < 0.95:
            content[at:at] = content[anywhere : anywhere + chance.randrange(200)]
        else:
            del content[anywhere:]
    return content


def outcome(path):
    with warnings.catch_warnings():
        warnings.simplefilter("error", RuntimeWarning)
        try:
            with open_source(path) as source:
                frames = list(source)
        except InputError:
            return "refused"
        for frame in (frame for frame in frames if frame.radiometry):
            kelvin = frame.radiometry.kelvin(np.array([0, frame.counts.min(), frame.counts.max(), 65535]))
            assert np.isfinite(kelvin).all() and (kelvin > 0).all() and (np.diff(kelvin) >= 0).all()
            assert np.isfinite(frame.radiometry.counts(373.15))
    return "degrees" if frames[0].radiometry else "picture"


def fuzz(seeds, path, keep_going):
    chance, outcomes, slowest_s = random.Random(1), Counter(), 0.0
    while keep_going(outcomes.total()):
        path.write_bytes(mutated(chance.choice(seeds), chance))
        started_s = time.process_time()
        outcomes[outcome(path)] += 1
        slowest_s = max(slowest_s, time.process_time() - started_s)
    return outcomes, slowest_s


if __name__ == "__main__":
    logging.disable()
    case, end_s = Path(tempfile.mkdtemp()) / "case", time.monotonic() + float(sys.argv[1])
    print(f"A failing case is left in {case}")
    seeds = flir_seeds() * 10 + [Path(name).read_bytes() for name in sys.argv[2:]]
    outcomes, slowest_s = fuzz(seeds, case, lambda _: time.monotonic() < end_s)
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"{outcomes.total()} cases {dict(outcomes)} in {time.process_time():.0f} s of CPU")
    print(f"slowest {slowest_s:.2f} s, peak memory {peak_mb:.0f} MB")
