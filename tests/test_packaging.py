import configparser
import fnmatch
from pathlib import Path

ROOT = Path(__file__).parents[1]
SETUP = configparser.ConfigParser()
SETUP.read(ROOT / "setup.cfg")
FOLDERS = [ROOT / line.split("=")[1].strip() for line in SETUP["options"]["package_dir"].strip().splitlines()]
FILES = [path for folder in FOLDERS for path in folder.rglob("*.*") if "__pycache__" not in path.parts]


def test_a_wheel_would_hold_every_package():
    found = {".".join(("thermwatch", *path.parent.relative_to(ROOT).parts)) for path in FILES}
    assert found == set(SETUP["options"]["packages"].split())


def test_a_wheel_would_hold_every_data_file():
    patterns = ["*.py", "*.mk", *SETUP["options.package_data"]["*"].split(", ")]
    assert [path for path in FILES if not any(fnmatch.fnmatch(path.name, pattern) for pattern in patterns)] == []
