"""Keeping what is slow to make for the next start."""

import logging
from collections.abc import Callable
from contextlib import suppress
from hashlib import sha256

from platformdirs import user_cache_path

from .files import write_atomically

_SEAL_BYTES = 32


def kept(name: str, inputs: bytes, make: Callable[[], bytes]) -> bytes:
    """What `make` gave last time. Its seal fits neither a damaged file nor one that was made from other `inputs`."""
    path = user_cache_path("thermwatch") / name
    with suppress(OSError):
        stored = path.read_bytes()
        if stored[:_SEAL_BYTES] == sha256(inputs + stored[_SEAL_BYTES:]).digest():
            return stored[_SEAL_BYTES:]
    content = make()
    try:
        write_atomically(path, sha256(inputs + content).digest() + content)
    except OSError as error:
        logging.getLogger(__name__).warning(
            "Each start is slower, as %s is not writable (%s).", path.parent, error.strerror
        )
    return content
