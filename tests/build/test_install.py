import re
import shutil
import subprocess
from pathlib import Path

import pytest

from thermwatch.runtime import load_settings

ROOT = Path(__file__).parents[2]
BUILD = ROOT / "build"


def install(*arguments):
    command = [BUILD / "install.sh", *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not installed")


def step(folder, name, *arguments, before="", has_opencv=True):
    """The programs that one step of the installer runs. Each is replaced by one that only notes its arguments."""
    for program in ("opt/thermwatch/bin/" + name for name in ("python", "pip", "thermwatch")):
        (folder / program).parent.mkdir(parents=True, exist_ok=True)
        outcome = "" if has_opencv else '[ "$2" != "import cv2" ]'
        (folder / program).write_text(f'#!/bin/sh\necho "${{0##*/}} $*"\n{outcome}')
        (folder / program).chmod(0o755)
    others = "".join(f'{program}() {{ echo {program} "$@"; }}; ' for program in ("systemd-run", "chgrp", "chown"))
    script = f'source {BUILD}/install.sh "$@"; {others} rm() {{ :; }}; tar() {{ :; }}; python=true; {before} {name}'
    command = ["bash", "-c", script, BUILD / "test", "--prefix", folder, *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()


@pytest.mark.parametrize("has_opencv", [True, False])
def test_opencv_is_installed_only_where_jetpack_has_not_brought_it(tmp_path, has_opencv):
    programs = step(tmp_path, "install_package", "--cpu", has_opencv=has_opencv)
    assert ("pip install --quiet numpy<2 opencv-python-headless" in programs) != has_opencv


def test_the_real_engine_is_tried_as_the_service_runs(tmp_path):
    programs = step(tmp_path, "build_and_try", "--size", "320x256", before=f"prefix= unit={BUILD}/thermwatch.service;")
    (trial,) = [line for line in programs if line.endswith(f"--model {tmp_path}/opt/thermwatch/default.engine")]
    assert trial.startswith("systemd-run") and "Type=" not in trial and "ExecStart" not in trial
    for setting in "User=thermwatch", "SupplementaryGroups=dialout video render", "ProtectHome=yes", "Environment=XDG":
        assert f"--property={setting}" in trial
    assert any("simulate --count 3 --size 320x256" in line for line in programs)


def test_the_service_starts_after_the_power_mode_is_set():
    assert re.search(r"^After=.*\bnvpmodel\.service", (BUILD / "thermwatch.service").read_text(), re.MULTILINE)


@needs("shellcheck")
def test_shellcheck():
    subprocess.run(["shellcheck", BUILD / "install.sh"], check=True)


@needs("systemd-analyze")
def test_systemd_accepts_the_unit(tmp_path):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin" / "thermwatch").touch(0o755)
    unit = tmp_path / "thermwatch.service"
    unit.write_text((BUILD / unit.name).read_text().replace("/opt/thermwatch", str(tmp_path)))
    verdict = subprocess.run(["systemd-analyze", "verify", unit], capture_output=True, text=True, check=True)
    assert unit.name not in verdict.stdout + verdict.stderr  # an unknown key is only a warning


@pytest.mark.parametrize(("example", "protocol"), [("patrol-boat.toml", "nmea"), ("uav.toml", "mavlink")])
def test_the_examples_are_valid_with_their_optional_parts_too(tmp_path, example, protocol):
    assert load_settings(BUILD / example).protocol == protocol
    lines = (BUILD / example).read_text().replace('""', f'"{"x" * 20}"').splitlines()
    optional = [line.startswith("# [") or line.split()[2:3] == ["="] for line in lines]
    (tmp_path / example).write_text("\n".join(line[2 * flag :] for line, flag in zip(lines, optional, strict=True)))
    assert load_settings(tmp_path / example).mounting


@pytest.mark.parametrize(("l4t", "revision", "said"), [(35, "4.1", "JetPack 6 or 7"), (36, "3.0", "6.1 or later")])
def test_an_old_jetpack_is_refused_before_anything_is_installed(tmp_path, l4t, revision, said):
    (tmp_path / "etc").mkdir()
    (tmp_path / "etc" / "nv_tegra_release").write_text(f"# R{l4t} (release), REVISION: {revision}\n")
    outcome = install("--prefix", tmp_path)
    assert outcome.returncode == 2
    assert said in outcome.stderr
    assert not (tmp_path / "opt").exists()


@pytest.mark.parametrize("arguments", [["--size", "big"], ["--size"], ["--config", "missing.toml"], ["--fast"]])
def test_a_wrong_option_is_one_line(tmp_path, arguments):
    outcome = install("--prefix", tmp_path, "--cpu", *arguments)
    assert (outcome.returncode, len(outcome.stderr.splitlines())) == (2, 1)
