"""The manual's commands run, its examples load, and its reference is neither short of the product nor ahead of it."""

import os
import re
import subprocess
import sys
from pathlib import Path

import click
import msgspec
import pytest

from thermwatch.runtime import load_settings
from thermwatch.runtime.alerts import KINDS
from thermwatch.runtime.settings import Settings
from thermwatch.tools.cli import thermwatch

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("*.md"), ROOT / "tests/README.md", *sorted((ROOT / "docs").rglob("*.md"))]
GUIDES = sorted((ROOT / "docs/guides").glob("*.md"))
REFERENCE = ROOT / "docs/reference"
COMMANDS = {name: thermwatch.get_command(None, name) for name in thermwatch.list_commands(None)}
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def options_of(name):
    parameters = [one for one in COMMANDS[name].params if isinstance(one, click.Option)]
    return {flag for option in parameters for flag in (*option.opts, *option.secondary_opts)}


def keys_of(kind):
    if isinstance(kind, msgspec.inspect.StructType):
        return {key for field in kind.fields for key in (field.encode_name, *keys_of(field.type))}
    parts = [getattr(kind, name, None) for name in ("type", "item_type", "value_type")] + [*getattr(kind, "types", ())]
    return {key for part in parts if part for key in keys_of(part)}


def first_cells(text, heading):
    """The names in the first column of each table with this heading."""
    tables = re.findall(rf"^\| {heading} \|.*\n((?:\|.*\n)+)", text, re.MULTILINE)
    cells = [row.split("|")[1] for table in tables for row in table.splitlines()]
    return {name for cell in cells for name in re.findall(r"`\[*([\w-]+)", cell)}


@pytest.mark.parametrize("guide", GUIDES, ids=lambda guide: guide.name)
def test_a_guides_commands_run_in_turn(guide, tmp_path):
    """A `console` block needs no hardware. A command that is meant to fail is followed by `echo $?`."""
    sessions = "".join(blocks(guide, "console"))
    commands = re.findall(r"^\$ ((?:.*<<'EOF'\n(?s:.*?)^EOF)|(?:.*\\\n)*.*)", sessions, re.MULTILINE)
    assert commands
    script = "\n".join(commands).replace("\necho $?", " && exit 1; true")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    subprocess.run(["bash", "-exc", script], cwd=tmp_path, env=os.environ | {"PATH": path}, check=True)


@each_page
def test_every_configuration_loads(page, tmp_path):
    for example in blocks(page, "toml"):
        (tmp_path / "example.toml").write_text(example)
        assert load_settings(tmp_path / "example.toml") != Settings()


@each_page
def test_every_command_and_option_that_is_shown_exists(page):
    lines = "".join(blocks(page, "(?:sh|console)")).replace("\\\n", " ").splitlines()
    for line in lines + re.findall(r"`(thermwatch [^`]*)`", page.read_text()):
        if shown := re.match(r"(?:\$ |sudo )?(?:\S*/)?thermwatch ([a-z][a-z-]*)([^#|]*)", line):
            assert shown[1] in COMMANDS, line
            assert set(re.findall(r"(?<!\S)--[\w-]+", shown[2])) <= options_of(shown[1]) | {"--help"}, line


@each_page
def test_every_link_leads_somewhere(page):
    for target, anchor in re.findall(r"(?:\]\(|src=\")(?!http)([^)#\"]*)#?([^)\"]*)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", one.lower()).replace(" ", "-") for one in headings], linked


@pytest.mark.parametrize("name", COMMANDS)
def test_the_reference_lists_a_commands_options(name):
    text = (REFERENCE / "commands.md").read_text()
    own, shared = (text.split(f"\n## {title}\n")[1].split("\n## ")[0] for title in (name, "Source options"))
    listed, sources = first_cells(own, "Option"), first_cells(shared, "Option")
    assert listed <= options_of(name) <= listed | (sources if "#source-options" in own else set())
    assert sources <= options_of("run")


def test_the_reference_lists_every_key_and_kind():
    text = "".join(page.read_text() for page in REFERENCE.glob("*.md"))
    keys = keys_of(msgspec.inspect.type_info(Settings))
    assert not keys - set(re.findall(r"\w+", " ".join(re.findall(r"`[^`\n]+`", text))))
    assert set() < first_cells(text, "Key") <= keys
    assert first_cells((REFERENCE / "alerts.md").read_text(), "Kind") == set(KINDS)


def test_the_python_examples_run(tmp_path):
    examples = blocks(REFERENCE / "python.md", "python")
    assert examples
    (tmp_path / "patrol.mp4").symlink_to(ROOT / "tests/runtime/capture/counter.mp4")
    subprocess.run([sys.executable, "-c", "\n".join(examples)], cwd=tmp_path, check=True)
