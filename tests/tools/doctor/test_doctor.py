import json
import os

import pytest

from tests.support.machines import driver, no_gpu, use_tensorrt  # noqa: F401
from thermwatch.tools.cli import main
from thermwatch.tools.doctor import machine, trials


@pytest.fixture
def doctor(capsys, monkeypatch):
    monkeypatch.setattr(trials, "_RUNS", 1)

    def run():
        code = main(["doctor", "--json"])
        return code, {finding["subject"]: finding for finding in json.loads(capsys.readouterr().out)["findings"]}

    return run


@pytest.mark.usefixtures("no_gpu")
def test_no_gpu_is_fine_except_on_a_jetson(doctor, monkeypatch, capsys):
    code, found = doctor()
    assert (code, found["CUDA"]["status"], found["CPU back end"]["status"]) == (0, "absent", "ok")
    monkeypatch.setattr("platform.release", lambda: "5.15.148-tegra")
    assert main(["doctor"]) == 1
    assert "CUDA         FAILED  PyCUDA does not load" in capsys.readouterr().out


def test_engine_and_kernels_are_held_against_the_cpu(doctor, monkeypatch, driver):  # noqa: F811
    driver.integrated = True
    code, found = doctor()
    assert max(map(int, driver.details("cuMemHostAlloc"))) == 320 * 256 * 4  # the picture is mapped, the scores are not
    assert found["GPU engine"]["figures"]["paced_ms"] > 0
    assert (code, found["GPU kernels"]["status"], found["GPU engine"]["status"]) == (0, "ok", "ok")
    assert found["GPU engine"]["figures"]["network_ms"] > 0
    assert "12.6 on Stand-in GPU (sm_87)" in found["CUDA"]["detail"]

    monkeypatch.setattr("tensorrt.alter", lambda scores: scores[:, :, ::-1, ::-1])
    code, found = doctor()
    assert (code, found["GPU kernels"]["status"], found["GPU engine"]["status"]) == (1, "ok", "failed")


@pytest.mark.usefixtures("no_gpu")
@pytest.mark.parametrize(
    ("l4t", "status", "jetpack"),
    [("36 4.3", "ok", "6 (Jetson Linux 36.4.3)"), ("36 3.0", "failed", "6 ("), ("35 4.3", "failed", "5 (")],
)
def test_a_jetsons_board_cameras_and_ports(tmp_path, monkeypatch, l4t, status, jetpack):
    files = {
        "proc/device-tree/model": "NVIDIA Jetson Orin Nano Developer Kit\0",
        "etc/nv_tegra_release": f"# R{l4t[:2]} (release), REVISION: {l4t[3:]}, GCID: 1, EABI: aarch64\n",
        "sys/class/video4linux/video0/name": "Boson: FLIR Video\n",
        "sys/class/video4linux/video0/index": "0\n",
        "sys/class/video4linux/video1/index": "1\n",
        "dev/video0": "",
        "dev/ttyTHS1": "",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    (tmp_path / "dev/v4l/by-id").mkdir(parents=True)
    (tmp_path / "dev/v4l/by-id/usb-FLIR").symlink_to("../../video0")
    monkeypatch.setattr("platform.release", lambda: "5.15.148-tegra")
    monkeypatch.setattr("serial.tools.list_ports.comports", list)
    monkeypatch.setattr(os, "access", lambda path, _mode: "tty" not in str(path))

    found = {finding.subject: finding for finding in machine.survey(tmp_path)}

    assert found["Board"].detail.startswith("NVIDIA Jetson Orin Nano Developer Kit, ")
    assert (found["JetPack"].status, found["JetPack"].detail[: len(jetpack)]) == (status, jetpack)
    assert found["Camera"].detail.endswith("by-id/usb-FLIR (Boson: FLIR Video)")
    assert (found["Serial port"].status, "dialout" in found["Serial port"].detail) == ("warning", True)
