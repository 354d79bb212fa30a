"""What the machine has: board, JetPack, GPU software, cameras and ports."""

import os
import platform
import re
import shutil
import subprocess
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from ...engines.cuda import GpuUnavailableError, on_jetson, require_gpu
from ...engines.tensorrt_api import library
from . import Finding

_JETPACK_BY_L4T = {32: 4, 35: 5, 36: 6, 38: 7, 39: 7}
_JETPACK_6_1 = (36, 4)


def survey(root: Path = Path("/")) -> Iterator[Finding]:
    yield _board(root)
    if on_jetson():
        yield _jetpack(root)
        yield from _power_mode()
    yield _needed_for_gpu("CUDA", _cuda)
    yield _needed_for_gpu("TensorRT", lambda: f"{library().__name__} {library().__version__}")
    yield from _cameras(root)
    yield from _ports(root)


def _text(path: Path) -> str:
    with suppress(OSError):
        return path.read_text(errors="replace").strip("\0\n ")
    return ""


def _board(root: Path) -> Finding:
    name = _text(root / "proc/device-tree/model") or f"{platform.system()} {platform.machine()}"
    memory_gib = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    return Finding(
        "Board", "ok", f"{name}, {os.cpu_count()} cores, {memory_gib:.1f} GiB, Python {platform.python_version()}"
    )


def _jetpack(root: Path) -> Finding:
    release = re.search(r"R(\d+) .*REVISION: ([\d.]+)", _text(root / "etc/nv_tegra_release"))
    if not release:
        return Finding("JetPack", "warning", "unknown, since /etc/nv_tegra_release is missing")
    jetpack = _JETPACK_BY_L4T.get(int(release[1]))
    detail = f"{jetpack or 'unknown'} (Jetson Linux {release[1]}.{release[2]})"
    if (int(release[1]), int(release[2].partition(".")[0])) < _JETPACK_6_1:
        return Finding("JetPack", "failed", f"{detail}. Its TensorRT is too old: install JetPack 6.1 or later.")
    return Finding("JetPack", "ok", detail)


def _power_mode() -> Iterator[Finding]:
    """Timings mean little without it."""
    if shutil.which("nvpmodel"):
        answer = subprocess.run(["nvpmodel", "-q"], capture_output=True, text=True, check=False).stdout
        if mode := re.search(r"Power Mode: (.+)", answer):
            yield Finding("Power mode", "ok", mode[1])


def _cuda() -> str:
    gpu = require_gpu()
    memory = "shared" if gpu.integrated else "separate"
    return f"{gpu.cuda} on {gpu}, {gpu.multiprocessors} multiprocessors, {memory} memory"


def _needed_for_gpu(subject: str, describe: Callable[[], str]) -> Finding:
    try:
        return Finding(subject, "ok", describe())
    except GpuUnavailableError as error:
        return Finding(subject, "failed" if on_jetson() else "absent", str(error))


def _cameras(root: Path) -> Iterator[Finding]:
    """A camera's later nodes carry metadata, not pictures."""
    nodes = [node for node in sorted(root.glob("sys/class/video4linux/video*")) if _text(node / "index") in ("", "0")]
    for node in nodes:
        yield _device("Camera", root / "dev" / node.name, _text(node / "name"), root / "dev/v4l/by-id", "video")
    if not nodes:
        yield Finding("Camera", "absent", "no Video4Linux device")


def _ports(root: Path) -> Iterator[Finding]:
    from serial.tools.list_ports import comports

    # pyserial does not list the UARTs on a Jetson's header.
    ports = {str(path): "on-board UART" for path in root.glob("dev/ttyTHS*")}
    ports |= {port.device: port.description for port in comports()}
    for device, description in sorted(ports.items()):
        yield _device("Serial port", Path(device), description, root / "dev/serial/by-id", "dialout")
    if not ports:
        yield Finding("Serial port", "absent", "none found")


def _device(subject: str, device: Path, description: str, stable_names: Path, group: str) -> Finding:
    """By the name that survives replugging, if it has one. The device is not opened: a running watch may hold it."""
    name = next((link for link in sorted(stable_names.glob("*")) if link.resolve() == device), device)
    detail = str(name) if description in ("", "n/a") else f"{name} ({description})"
    if not os.access(device, os.R_OK | os.W_OK):
        return Finding(subject, "warning", f"{detail}. This user cannot open it: join the {group} group.")
    return Finding(subject, "ok", detail)
