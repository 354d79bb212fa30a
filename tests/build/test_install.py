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


def test_an_old_jetpack_is_refused_before_anything_is_installed(tmp_path):
    (tmp_path / "etc").mkdir()
    (tmp_path / "etc" / "nv_tegra_release").write_text("# R35 (release), REVISION: 4.1\n")
    outcome = install("--prefix", tmp_path)
    assert outcome.returncode == 2
    assert "JetPack 6 or 7" in outcome.stderr
    assert not (tmp_path / "opt").exists()


@pytest.mark.parametrize("arguments", [["--size", "big"], ["--size"], ["--config", "missing.toml"], ["--fast"]])
def test_a_wrong_option_is_one_line(tmp_path, arguments):
    outcome = install("--prefix", tmp_path, "--cpu", *arguments)
    assert (outcome.returncode, len(outcome.stderr.splitlines())) == (2, 1)
