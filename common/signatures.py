"""Knowing our files where no list names them: all that the first release wrote, and a run's journal and evidence."""

import mmap
import re
from collections.abc import Callable
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

NUMBERED_FOLDER = r"(\d{6,})-\d{8}T\d{6}Z(-[\w-]+)?"


class _Signature(NamedTuple):
    name: str  # a pattern for the end of the path
    content: bytes = b""  # a pattern for its start
    witness: str = ""  # a file that must be ours too, where the content proves too little; \1 is from `name`
    vouches: Callable[[Path, bytes], bool] | None = None  # whether the witness's content describes this very file


def _has_its_digest(path: Path, manifest: bytes) -> bool:
    return sha256(path.read_bytes()).hexdigest().encode() in manifest


def _has_its_size(path: Path, report: bytes) -> bool:
    return b'"out_bytes": %d,' % path.stat().st_size in report


_TORN = rb"|\0*\Z"  # as a power cut leaves a new file
_FRAME_RECORD = rb'\{"version":\d+,"camera":"[^"]*","frame":\d+,"file":' + _TORN
_JOURNAL = rb'.{0,65536}?\{"version":\d+,"id":\d+,"number":|(\{"version":\d+,"id":[\d,"a-z]*)?[\0\n]*\Z'
_OPENCV_JPEG = rb"\xff\xd8\xff\xe0\0\x10JFIF.{10}\xff\xdb\0C\0\x04\x03\x03\x03\x03\x02\x04"  # at quality 88
_OPENCV_MP4 = rb"....ftypisom....isomiso2mp41"
_OPENCV_PNG = rb"\x89PNG.{33}IDAT.[\0-\x3f]"  # at zlib's fastest level
_MASK = rb"\x89PNG.{33}PLTE\0\0\0\xff\xaa\x28\x50\xc8\xff.{767}IDAT\x78\x01"  # an editor would compress it harder
_PLOT = rb"\x89PNG.{33}tEXtSoftware\0Matplotlib"
_WEIGHTS = rb'.{8}\{"__metadata__":\{"thermwatch":'
_CORRECTION = rb"PK.{28}version\.npy.{0,512}gain\.npy"
_MANIFEST = rb'\{\n  "version": \d+,\n  "info": .*"engine_sha256": '
_EVIDENCE = rf"evidence/{NUMBERED_FOLDER}/"

_SIGNATURES = {
    "run": (
        _Signature(r"alerts\.jsonl", _JOURNAL),
        _Signature(r"logbook\.jsonl", rb'.{0,65536}?\{"version":\d+,"camera":"[^"]*","utc":' + _TORN),
        _Signature(r"bookmark\.json", rb'\{"version":\d+,"offset":\d+,"listed":'),
        _Signature(r"frames\.jsonl|frame\.json", _FRAME_RECORD),
        _Signature(r"summary\.json", rb'\{\n  "version": \d+,\n  "camera": "[^"]*",\n  "backend":'),
        _Signature(r"masks/\d{6,}\.png", _MASK + _TORN, "../frames.jsonl"),
        _Signature(r"overlays/\d{6,}-[^/]*\.jpg", _OPENCV_JPEG + _TORN, "../frames.jsonl"),
        _Signature(r"overlay\.mp4", _OPENCV_MP4 + _TORN, "frames.jsonl"),
        _Signature(NUMBERED_FOLDER + r"/overlay\.mkv", witness="frames.jsonl"),
        _Signature(r"recording\.json", rb'\{"thermwatch": \d+\}'),
        _Signature(r"\d{6}/(\d{9}\.tif|correction\.npz)", witness="recording.json"),
        _Signature(_EVIDENCE + r"raw\.tif", rb'II\*\0.{0,512}?\{"thermwatch":' + _TORN),
        _Signature(_EVIDENCE + r"(snapshot\.jpg|hull-\d+\.svg|clip\.\w+)", witness="raw.tif"),
        _Signature(r"\.[0-9a-f]{32}\.part"),
    ),
    "simulate": (
        _Signature(r"classes\.txt", rb"background\nship\naircraft\n\Z", "masks/scene-*.png"),
        _Signature(r"masks/scene-\d{6,}\.png", _MASK),
        _Signature(r"images/(scene-\d{6,}\.png)", _OPENCV_PNG, r"../masks/\1"),
    ),
    "train": (
        _Signature(r"checkpoint\.safetensors", _WEIGHTS + rb'.{0,65536}?\\"identity\\"'),
        _Signature(r"model\.safetensors", _WEIGHTS, "checkpoint.safetensors"),
        _Signature(r"model\.onnx", rb".*\n\nthermwatch\x12", "checkpoint.safetensors"),
        _Signature(r"curves\.png", _PLOT, "checkpoint.safetensors"),
    ),
    "evaluate": (_Signature(r"[^/]+", rb"(?=.{16}\0\0\x06\x40\0\0(\x01\x40|\x02\x80|\x03\xc0))" + _OPENCV_PNG),),
    "calibrate-camera": (_Signature(r"[^/]+", _CORRECTION),),
    "fit-hull": (
        _Signature(r"[^/]+\.(ubj|json)", rb"\{.{0,16}learner.{0,16}attributes.{0,4096}?thermwatch"),
        _Signature(r"([^/]+)\.png", _PLOT, r"\1"),
    ),
    "build-engine": (
        _Signature(r"[^/]+\.report\.json", rb'\{\n  "version": \d+,\n  "model": [^\n]*\n  "out": '),
        _Signature(r"[^/]+\.json", _MANIFEST),
        _Signature(r"([^/]+)\.preview\.png", _OPENCV_PNG, r"\1.report.json"),
        _Signature(r"([^/]+)\.log", witness=r"\1.json"),
        _Signature(r"([^/]+)", witness=r"\1.json", vouches=_has_its_digest),
        _Signature(r"([^/]+)", witness=r"\1.report.json", vouches=_has_its_size),
        _Signature(r"[^/]+", rb"\x08.*\n\x14thermwatch\.precision\x12"),
    ),
}


def bears_signature(command: str, path: Path, is_witness: Callable[[Path], bool] = lambda _: False) -> bool:
    """Whether an ordinary file has the name and the content that `command` gives its files."""
    ending = "/" + "/".join(path.parts[-3:])
    for signature in _SIGNATURES.get(command, ()):
        if not ((named := re.search(rf"/(?:{signature.name})\Z", ending)) and _starts_with(path, signature.content)):
            continue
        if not signature.witness:
            return True
        name = named.expand(signature.witness)
        for witness in path.parent.glob(name) if "*" in signature.witness else [path.parent / name]:
            if is_witness(witness.resolve()) and (
                not signature.vouches or signature.vouches(path, witness.read_bytes())
            ):
                return True
    return False


def _starts_with(path: Path, pattern: bytes) -> bool:
    if not pattern or not path.stat().st_size:
        return bool(re.match(pattern, b""))
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return bool(re.match(pattern, content, re.DOTALL))
