"""An engine on disk, and the manifest beside it that says where it can run."""

import hashlib
import logging
from pathlib import Path
from typing import Literal, NamedTuple

import msgspec

from ..common.errors import InputError
from ..common.files import write_atomically
from .cuda import Gpu, find_gpu, require_gpu
from .model_info import ModelInfo
from .tensorrt_api import RTX, library, rtx_target

log = logging.getLogger(__name__)

_ENGINE_SUFFIXES = (".engine", ".plan", ".trt")


class Toolchain(msgspec.Struct, frozen=True):
    """All that an engine is tied to."""

    library: str
    version: str
    gpu: str | None  # TensorRT for RTX names only the architecture, and None if it built with no GPU

    @classmethod
    def here(cls) -> "Toolchain":
        trt = library()
        return cls(trt.__name__, trt.__version__, rtx_target(find_gpu()) if trt.__name__ == RTX else str(require_gpu()))

    def suits(self, here: "Toolchain") -> bool:
        """With no GPU, TensorRT for RTX builds for every architecture that it supports but Turing."""
        portable = self.gpu is None and here.gpu != "SM75"
        return self == (msgspec.structs.replace(here, gpu=None) if portable else here)

    def __str__(self) -> str:
        return f"TensorRT{' for RTX' * (self.library == RTX)} {self.version}" + (f" on {self.gpu}" if self.gpu else "")


class Manifest(msgspec.Struct, frozen=True, kw_only=True):
    version: Literal[1] = 1
    info: ModelInfo  # with the engine's size
    input: str
    output: str
    further_outputs: tuple[str, ...] = ()
    coarse: bool = False  # the first output comes at half the size
    toolchain: Toolchain
    built_on: Gpu | None
    workspace_mib: int
    graph_sha256: str
    engine_sha256: str


class Engine(NamedTuple):
    plan: bytes
    manifest: Manifest

    def save(self, path: Path) -> None:
        """Wherever the power fails, one of the two manifests describes the engine that is there."""
        write_json(beside(path, "next.json"), self.manifest)
        write_atomically(path, self.plan)
        beside(path, "next.json").replace(beside(path, "json"))

    @classmethod
    def load(cls, path: Path) -> "Engine":
        """Checked before TensorRT sees it, since its own errors are cryptic or fatal."""
        plan = path.read_bytes()
        digest, manifest_path = sha256(plan), beside(path, "next.json")
        if not (manifest_path.exists() and digest.encode() in manifest_path.read_bytes()):
            manifest_path = beside(path, "json")
        rebuild = f"Rebuild it here from its ONNX file: thermwatch build-engine MODEL.onnx --out {path}"
        if not manifest_path.exists():
            raise InputError(f"{path} has no manifest ({manifest_path.name}), so its classes are unknown.\n{rebuild}")
        try:
            manifest = msgspec.json.decode(manifest_path.read_bytes(), type=Manifest)
        except msgspec.DecodeError as error:
            raise InputError(f"{manifest_path} cannot be read: {error}.\n{rebuild}") from error
        if manifest.info.size_wh:
            rebuild += " --size {}x{}".format(*manifest.info.size_wh)
        if digest != manifest.engine_sha256:
            raise InputError(f"{path} is damaged, or is not the engine that its manifest describes.\n{rebuild}")
        here = Toolchain.here()
        if not manifest.toolchain.suits(here):
            raise InputError(f"{path} was built for {manifest.toolchain}, but this machine has {here}.\n{rebuild}")
        then, now = (gpu and gpu.multiprocessors for gpu in (manifest.built_on, find_gpu()))
        if then and now and then != now:
            log.warning(
                "%s was tuned for %d multiprocessors, and this GPU has %d: another module or power mode. "
                "It may be slower or hang.\n%s",
                *(path, then, now, rebuild),
            )
        return cls(plan, manifest)


def is_engine(path: Path) -> bool:
    suffix = path.suffix.lower()
    return suffix in _ENGINE_SUFFIXES or (suffix != ".onnx" and beside(path, "json").exists())


def beside(path: Path, ending: str) -> Path:
    return path.parent / f"{path.name}.{ending}"


def sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def write_json(path: Path, value: msgspec.Struct) -> None:
    write_atomically(path, msgspec.json.format(msgspec.json.encode(value)) + b"\n")
